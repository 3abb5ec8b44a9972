"""Turns what devices say into events, and switches into frames and messages. `hub.Devices` is the way in."""
