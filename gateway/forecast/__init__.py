"""Forecasting. It runs in a process of its own; the daemon imports only `protocol`. Start at `forecaster.py`."""
