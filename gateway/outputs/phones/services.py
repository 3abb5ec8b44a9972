"""What differs from one service to the next: how to make a phone ring, and what can go wrong unseen.

Only the child process imports this. Services go by the names that Apprise gives them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import requests
from apprise import Apprise

from gateway.core.message import Message, say
from gateway.outputs.phones.sender import Notification, Urgency

NTFY_DAILY_QUOTA = "42908"
WHATSAPP_TEXT_LENGTH = 900  # a template may come to 1024 characters with its own words


def _priorities(quiet: str, normal: str, wake: str) -> dict[Urgency, Mapping[str, object]]:
    return {"quiet": {"priority": quiet}, "normal": {"priority": normal}, "wake": {"priority": wake}}


URGENCIES: dict[str, dict[Urgency, Mapping[str, object]]] = {
    "ntfy": _priorities("low", "default", "max"),
    "Gotify": _priorities("moderate", "normal", "emergency"),
    "Prowl": _priorities("moderate", "normal", "emergency"),
    # An emergency sounds again by itself, and must have ended when the next reminder comes.
    "Pushover": {"quiet": {"priority": "moderate"}, "wake": {"priority": "emergency", "interval": 60, "expire": 240}},
    "Bark": {"quiet": {"level": "passive"}, "wake": {"level": "critical", "call": True}},
    "Telegram": {"quiet": {"silent": True}},
    "SMS Eagle": {"wake": {"priority": "high"}},
}


def urgency_options(service: Any, urgency: Urgency) -> Mapping[str, object]:
    return URGENCIES.get(str(service.service_name), {}).get(urgency, {})


def _call_by_twilio(service: Any, settings: Mapping[str, Any], notification: Notification) -> bool:
    if "method" in settings["qsd"] or _is_twilio_whatsapp(service):
        return True
    call = Apprise.instantiate({**settings, "method": "call"}, service.asset)
    return bool(call and Apprise(call, service.asset).notify(notification.body, notification.title))


def _mention_all_on_wecom(service: Any, _settings: Mapping[str, Any], notification: Notification) -> bool:
    text = {"content": notification.title, "mentioned_list": ["@all"]}
    return _post_to_robot(service, service.api_url, {}, {"msgtype": "text", "text": text})


def _mention_all_on_dingtalk(service: Any, _settings: Mapping[str, Any], notification: Notification) -> bool:
    signature = dict(zip(("timestamp", "sign"), service.get_signature(), strict=True)) if service.secret else {}
    content = {"msgtype": "text", "text": {"content": notification.title}, "at": {"isAtAll": True}}
    return _post_to_robot(service, service.notify_url.format(token=service.token), signature, content)


def _post_to_robot(service: Any, url: str, query: Mapping[str, str], content: Mapping[str, Any]) -> bool:
    try:
        answer = requests.post(
            url, params=query, json=content, timeout=service.request_timeout, verify=service.verify_certificate
        )
        return answer.ok and answer.json().get("errcode") == 0
    except requests.RequestException:
        return False


# These have no priority, so a second request after the text does the waking. Apprise cannot mention a whole group.
RINGERS: dict[str, Callable[[Any, Mapping[str, Any], Notification], bool]] = {
    "Twilio": _call_by_twilio,
    "WeCom Bot": _mention_all_on_wecom,
    "DingTalk": _mention_all_on_dingtalk,
}


def _is_twilio_whatsapp(service: Any) -> bool:
    return any(mode == "W" for mode in (service.default_mode, *(mode for mode, _number in service.targets)))


def flaw_of(service: Any) -> Message | None:
    """WhatsApp takes free text without complaint, and then drops it."""
    name = service.service_name
    if name == "WhatsApp" and service.template and "body" not in service.components.values():
        return say("its WhatsApp template gets no text, so add ?:body=1 to its url")
    if (name == "WhatsApp" and not service.template) or (name == "Twilio" and _is_twilio_whatsapp(service)):
        return say("without a template, WhatsApp delivers only for 24 hours after this person last wrote to you")
    return None


def text_for(service: Any, notification: Notification) -> tuple[str, str]:
    """The body and the title. WhatsApp refuses a line break in what fills a template."""
    if service.service_name != "WhatsApp" or not service.template:
        return notification.body, notification.title
    text = " ".join(" | ".join([notification.title, *notification.body.splitlines()]).split())
    return text if len(text) <= WHATSAPP_TEXT_LENGTH else f"{text[:WHATSAPP_TEXT_LENGTH]}...", ""


def is_over_quota(code: str) -> bool:
    return code.startswith("429")  # the HTTP status, to which ntfy adds two digits


def refusal(code: str) -> Message:
    if not code:
        return say("the service could not be reached")
    if code == NTFY_DAILY_QUOTA:
        return say("ntfy's daily quota is used up, which all who share the gateway's internet address draw on")
    if is_over_quota(code):
        return say("the service takes no more messages for now (error {code})", code=code)
    return say("the service answered with error {code}", code=code)
