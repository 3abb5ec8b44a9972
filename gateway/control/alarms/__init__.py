"""Alarms: the conditions that hold now, one table of what follows, and a small state machine."""
