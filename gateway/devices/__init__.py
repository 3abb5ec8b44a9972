"""Wires to events, and the controller's orders to frames and messages. `hub.Devices` is the way in."""
