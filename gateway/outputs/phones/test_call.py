"""Trying every contact on install day."""

from gateway.config.schema import Config
from gateway.core.message import say
from gateway.locale.languages import translator
from gateway.outputs.phones.sender import Notification, send


def try_contacts(config: Config, ring: bool) -> dict[str, str | None]:
    """Each contact's problem, or None, in the file's order. Without `ring`, URLs are checked and nothing is sent."""
    notifications = []
    for contact in config.contacts:
        translate = translator(contact.language or config.farm.language)
        title = say("{farm}: test call", farm=config.farm.name)
        body = say("This is a test. A critical alarm will sound like this: make sure that it would wake you.")
        text = body.render(translate) if ring else ""
        notifications.append(Notification(contact.name, contact.url, title.render(translate), text, "wake"))
    problems = {receipt.contact: receipt.problem for receipt in send(notifications)} if notifications else {}
    return {contact.name: problems[contact.name] for contact in config.contacts}
