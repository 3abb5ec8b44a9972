"""Refuses ONNX graphs that could read files or loop, before onnxruntime sees them.

The gateway has no `onnx` package, so this walks the protobuf itself. Field numbers are those of onnx.proto.
"""

from collections.abc import Iterator

VARINT, FIXED_64, BYTES, FIXED_32 = 0, 1, 2, 5
DEEPEST = 40
CHILDREN = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
    "tensor": {},
}
REFUSED = {
    ("model", 20): "training graphs",
    ("model", 25): "functions",
    ("graph", 15): "sparse tensors",
    ("attribute", 22): "sparse tensors",
    ("attribute", 23): "sparse tensors",
    ("tensor", 13): "data from another file",
}
DATA_LOCATION, OPERATOR, DOMAIN = ("tensor", 14), ("node", 4), ("node", 7)
LOOPS = (b"Loop", b"Scan", b"SequenceMap")
STANDARD_DOMAINS = (b"", b"ai.onnx", b"ai.onnx.ml")


def check_graph(graph: bytes) -> None:
    """Raises ValueError."""
    try:
        _check(memoryview(graph), "model", 0)
    except IndexError:
        raise ValueError("a graph is cut short") from None


def _check(message: memoryview, kind: str, depth: int) -> None:
    if depth > DEEPEST:
        raise ValueError("a graph is nested too deeply")
    for number, value in _fields(message):
        field = (kind, number)
        if field in REFUSED:
            raise ValueError(f"a graph uses {REFUSED[field]}")
        if field == DATA_LOCATION and value != 0:
            raise ValueError("a graph uses data from another file")
        if isinstance(value, int):
            continue
        if (field == OPERATOR and bytes(value) in LOOPS) or (field == DOMAIN and bytes(value) not in STANDARD_DOMAINS):
            raise ValueError("a graph uses a loop or an operator from outside the ONNX standard")
        if child := CHILDREN[kind].get(number):
            _check(value, child, depth + 1)


def _fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        # Protobuf cuts a longer key down to 32 bits, which would give it a field that this walk did not see.
        if key >> 32 or (encoding := key & 7) not in (VARINT, FIXED_64, BYTES, FIXED_32):
            raise ValueError("a graph is not ONNX")
        if encoding in (FIXED_64, FIXED_32):
            at += 8 if encoding == FIXED_64 else 4
            continue
        value, at = _varint(message, at)
        if encoding == VARINT:
            yield key >> 3, value
        else:
            yield key >> 3, message[at : at + value]
            at += value
    if at > len(message):
        raise IndexError


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for length in range(10):
        value |= (message[at + length] & 0x7F) << 7 * length
        if message[at + length] < 0x80:
            return value, at + length + 1
    raise ValueError("a graph is not ONNX")
