"""The guard process: poll, decide, act, store."""
