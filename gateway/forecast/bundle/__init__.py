"""The bundle: the file that holds a gateway's models."""

from gateway.forecast.bundle.reader import LARGEST_BYTES, STARTER, Bundle, load_bundle, read_members

__all__ = ["LARGEST_BYTES", "STARTER", "Bundle", "load_bundle", "read_members"]
