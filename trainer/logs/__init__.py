"""Reads the logs that farms really have into one table."""

from trainer.logs.options import ReadOptions
from trainer.logs.read import Log, read_logs

__all__ = ["Log", "ReadOptions", "read_logs"]
