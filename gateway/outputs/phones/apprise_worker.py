"""The child process that sends notifications through Apprise, and answers with a receipt for each."""

import re
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import msgspec
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.plugins import url_to_dict
from apprise.plugins.ntfy import NotifyNtfy

from gateway.outputs.phones.sender import Notification, Receipt, ReplyTopic

ASSET = AppriseAsset(app_id="pondcast", app_desc="pondcast", app_url="", image_url_mask="", image_url_logo="")
NOTIFY_TYPES = {"quiet": NotifyType.INFO, "normal": NotifyType.WARNING, "wake": NotifyType.FAILURE}
NTFY_PRIORITIES = {"quiet": "low", "normal": "default", "wake": "max"}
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


def prepare(notification: Notification) -> tuple[Any, ReplyTopic | None]:
    """The service that will carry the notification, or None if its URL is wrong. What the URL itself sets is kept."""
    if not (given := url_to_dict(notification.url.strip())):  # type: ignore[no-untyped-call]
        return None, None
    # Left alone, Apprise hands an overlong text to the service, which may refuse it for ever.
    settings = {**PATIENT, "overflow": "split", **given}
    service = Apprise.instantiate(dict(settings), ASSET)
    if not isinstance(service, NotifyNtfy):
        return service, None
    if not service.topics:
        return None, None
    topic = reply_topic(service)
    settings.setdefault("priority", NTFY_PRIORITIES[notification.urgency])
    if button := notification.button:
        # No login goes into the button: all who read the topic would see it.
        action = {"action": "http", "label": button.label, "url": topic.url, "body": button.answer, "clear": True}
        settings["actions"] = msgspec.json.encode([action]).decode()
    return Apprise.instantiate(settings, ASSET), topic


def prepare_safely(notification: Notification) -> tuple[Any, ReplyTopic | None]:
    """Some of Apprise's parsers raise on a mistyped URL, which must not cost the other contacts their call."""
    try:
        return prepare(notification)
    except Exception:
        return None, None


def deliver(notification: Notification, service: Any, topic: ReplyTopic | None) -> Receipt:
    if service is None:
        return Receipt(notification.contact, "its url is not one that Apprise understands", permanent=True)
    if notification.body:
        result = Apprise(service, ASSET).notify(
            notification.body, notification.title, NOTIFY_TYPES[notification.urgency], body_format=NotifyFormat.TEXT
        )
        if not result:
            # Only the code is taken from Apprise's log, whose words may hold a topic or a token.
            code = re.search(r"error=(\d{3,6})\b", " ".join(entry.message for entry in result.logs()))
            cause = f"the service answered with error {code[1]}" if code else "the service could not be reached"
            return Receipt(notification.contact, cause, reply_topic=topic)
    return Receipt(notification.contact, reply_topic=topic)


def main() -> None:
    notifications = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Notification])
    with ThreadPoolExecutor(len(notifications)) as pool:
        for delivery in as_completed(
            [pool.submit(deliver, notification, *prepare_safely(notification)) for notification in notifications]
        ):
            sys.stdout.buffer.write(msgspec.json.encode(delivery.result()) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
