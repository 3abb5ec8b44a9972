"""The gateway's memory: history and the outbox, in SQLite."""
