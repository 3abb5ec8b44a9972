"""The report of a month or any other period, for the accountant or a buyer. Start at `figures.py`."""
