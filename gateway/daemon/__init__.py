"""The daemon: poll, decide, act, store."""
