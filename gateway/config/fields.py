"""Building blocks of the schema."""

from typing import Annotated

from msgspec import Meta, Struct

# Names become levels of MQTT topics, where these characters have a meaning.
Name = Annotated[str, Meta(min_length=1, max_length=60, pattern=r"\A[^/+#\x00-\x1f\x7f-\x9f]+\Z")]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
TcpPort = Annotated[int, Meta(ge=1, le=65535)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the configuration file. Raise `ValueError` in `__post_init__` to refuse its contents."""
