"""The history and the saved values, in SQLite."""
