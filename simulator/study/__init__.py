"""Does it pay? Seasons in closed loop under a night timer, a thermostat, and the real `step` and forecaster."""
