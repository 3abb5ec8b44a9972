"""An SMS as it travels, by 3GPP TS 23.040 and 23.038."""

from io import BytesIO
from typing import NamedTuple

ALPHABET = (
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞ\x1bÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
ESCAPED = {0x14: "^", 0x28: "{", 0x29: "}", 0x2F: "\\", 0x3C: "[", 0x3D: "~", 0x3E: "]", 0x40: "|", 0x65: "€"}
INTERNATIONAL, NATIONAL = 0x91, 0x81
UCS2, HAS_HEADER = 0x08, 0x40
MAX_BYTES = 140


class Part(NamedTuple):
    position: int
    total: int
    reference: int
    number: str
    utf16: bytes  # a character may be cut in two between parts


def decode_submit(pdu: str, length: int) -> Part:
    data = BytesIO(bytes.fromhex(pdu))
    data.read(data.read(1)[0])  # the message centre
    assert len(pdu) // 2 - data.tell() == length
    flags, _reference, digits, kind = data.read(4)
    number = "+" * (kind == INTERNATIONAL) + _swapped(data.read((digits + 1) // 2).hex())[:digits]
    _protocol, coding = data.read(2)
    data.read((0, 7, 1, 7)[flags >> 3 & 3])  # how long it is valid
    count, content = data.read(1)[0], data.read()
    assert len(content) <= MAX_BYTES
    header = content[: content[0] + 1] if flags & HAS_HEADER else b""
    reference, total, position = header[-3:] or (0, 1, 1)
    if coding & UCS2:
        return Part(position, total, reference, number, content[len(header) :])
    bits = int.from_bytes(content, "little")
    septets = (bits >> 7 * index & 0x7F for index in range(-(-8 * len(header) // 7), count))
    text = "".join(ESCAPED[next(septets)] if septet == 0x1B else ALPHABET[septet] for septet in septets)
    return Part(position, total, reference, number, text.encode("utf-16-be"))


def encode_deliver(sender: str, text: str) -> str:
    """One part, in the seven-bit alphabet if the text allows it."""
    digits = sender.removeprefix("+")
    kind = INTERNATIONAL if sender.startswith("+") else NATIONAL
    if set(text) <= set(ALPHABET):
        bits = sum(ALPHABET.index(character) << 7 * index for index, character in enumerate(text))
        coding, count, content = 0, len(text), bits.to_bytes(-(-7 * len(text) // 8), "little")
    else:
        content = text.encode("utf-16-be")
        coding, count = UCS2, len(content)
    assert len(content) <= MAX_BYTES
    address = f"{len(digits):02x}{kind:02x}{_swapped(digits + 'f' * (len(digits) % 2))}"
    return f"0004{address}00{coding:02x}{_swapped('26061022000000')}{count:02x}{content.hex()}".upper()


def _swapped(digits: str) -> str:
    return "".join(second + first for first, second in zip(digits[::2], digits[1::2], strict=True))
