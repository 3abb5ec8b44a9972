"""What the farm's broker, the bridge and the operator's broker share."""

import hashlib
import secrets
from base64 import b64encode
from collections.abc import Mapping

import msgspec

from gateway.core.errors import InputError

HASH_ROUNDS = 101  # as in Mosquitto 2.0


def new_password() -> str:
    return secrets.token_hex(12)  # 24 characters, since a Tasmota keeps at most 32


def password_file(logins: Mapping[str, str]) -> bytes:
    """Mosquitto's own format. Its `mosquitto_passwd -U` would cut a password at a colon, and trim its spaces."""
    lines, everything = [], logins_file(logins)
    for user, password in logins.items():
        salt = hashlib.sha256(user.encode() + everything).digest()[:12]  # so the file changes only with a login
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, HASH_ROUNDS)
        lines.append(f"{user}:$7${HASH_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}\n")
    return "".join(lines).encode()


def logins_file(logins: Mapping[str, str]) -> bytes:
    """The passwords as people look them up."""
    return msgspec.json.format(msgspec.json.encode(logins, order="sorted")) + b"\n"


def parse_logins(name: str, content: bytes) -> dict[str, str]:
    try:
        return msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, str])
    except ValueError as error:
        raise InputError(f'{name} cannot be read ({error}): write it as {{"name": "password"}}.') from None
