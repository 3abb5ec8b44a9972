"""What the gateway learns of each pond from its own forecasts."""
