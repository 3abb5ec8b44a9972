"""The decisions: pure functions from state, events and time to new state and actions."""
