"""Phones: whom to call and when, what to say, and how it travels. Start at `output.py`."""
