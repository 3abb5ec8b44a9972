"""Forecasting. It runs in the guard's child process; the guard itself imports only `messages` and `supervisor`."""
