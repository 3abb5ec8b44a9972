"""The child process that sends notifications through Apprise, and answers with a receipt for each."""

import re
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import msgspec
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.plugins import url_to_dict
from apprise.plugins.ntfy import NotifyNtfy
from msgspec.structs import replace

from gateway.core.message import say
from gateway.outputs.phones import services
from gateway.outputs.phones.sender import Notification, Receipt, ReplyTopic

ASSET = AppriseAsset(app_id="pondcast", app_desc="pondcast", app_url="", image_url_mask="", image_url_logo="")
NOTIFY_TYPES = {"quiet": NotifyType.INFO, "normal": NotifyType.WARNING, "wake": NotifyType.FAILURE}
NTFY_TOPIC_LENGTH = 64
REPLY_SUFFIX = "-ack"
# Apprise allows 4 s for each, too little on a weak mobile link.
PATIENT = {"cto": 15.0, "rto": 20.0}


def reply_topic(ntfy: Any) -> ReplyTopic:
    server = ntfy.cloud_notify_url
    if ntfy.host:
        server = f"{'https' if ntfy.secure else 'http'}://{ntfy.host}{f':{ntfy.port}' if ntfy.port else ''}"
    headers = {}
    if ntfy.token:
        headers["Authorization"] = f"Bearer {ntfy.token}"
    elif ntfy.request_auth:
        login = ":".join(part or "" for part in ntfy.request_auth)
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    return ReplyTopic(f"{server}/{ntfy.topics[0][: NTFY_TOPIC_LENGTH - len(REPLY_SUFFIX)]}{REPLY_SUFFIX}", headers)


class Prepared(NamedTuple):
    service: Any
    settings: dict[str, Any]
    topic: ReplyTopic | None = None


def prepare(notification: Notification) -> Prepared | None:
    """The service that will carry the notification, or None if its URL is wrong. What the URL itself sets is kept."""
    if not (given := url_to_dict(notification.url.strip())):  # type: ignore[no-untyped-call]
        return None
    # Left alone, Apprise hands an overlong text to the service, which may refuse it for ever.
    settings = {**PATIENT, "overflow": "split", "qsd": {}, **given}
    service, topic = Apprise.instantiate(dict(settings), ASSET), None
    if service is None:
        return None
    options = services.urgency_options(service, notification.urgency)
    settings |= {key: value for key, value in options.items() if key not in settings["qsd"]}
    if isinstance(service, NotifyNtfy):
        if not service.topics:
            return None
        topic = reply_topic(service)
        if button := notification.button:
            # No login goes into the button: all who read the topic would see it.
            action = {"action": "http", "label": button.label, "url": topic.url, "body": button.answer, "clear": True}
            settings["actions"] = msgspec.json.encode([action]).decode()
    return Prepared(Apprise.instantiate(dict(settings), ASSET) or service, settings, topic)


def prepare_safely(notification: Notification) -> Prepared | None:
    """Some of Apprise's parsers raise on a mistyped URL, which must not cost the other contacts their call."""
    try:
        return prepare(notification)
    except Exception:
        return None


def deliver(notification: Notification, prepared: Prepared | None) -> Receipt:
    if prepared is None:
        return Receipt(notification.contact, say("its url is not one that Apprise understands"), permanent=True)
    service, settings, topic = prepared
    name = str(service.service_name)
    receipt = Receipt(notification.contact, service=name, flaw=services.flaw_of(service), reply_topic=topic)
    if not notification.body:
        return receipt
    body, title = services.text_for(service, notification)
    kind = NOTIFY_TYPES[notification.urgency]
    if not (result := Apprise(service, ASSET).notify(body, title, kind, body_format=NotifyFormat.TEXT)):
        # Only the code is taken from Apprise's log, whose words may hold a topic or a token.
        found = re.search(r"error=(\d{3,6})\b", " ".join(entry.message for entry in result.logs()))
        code = found[1] if found else ""
        return replace(receipt, problem=services.refusal(code), over_quota=services.is_over_quota(code))
    ring = services.RINGERS.get(name) if notification.urgency == "wake" else None
    if ring and not ring(service, settings, notification):
        return replace(receipt, unrung=say("the text was sent, but the call or mention after it was refused"))
    return receipt


def main() -> None:
    notifications = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Notification])
    with ThreadPoolExecutor(len(notifications)) as pool:
        for delivery in as_completed(
            [pool.submit(deliver, notification, prepare_safely(notification)) for notification in notifications]
        ):
            sys.stdout.buffer.write(msgspec.json.encode(delivery.result()) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
