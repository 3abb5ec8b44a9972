"""A farm to run the gateway against: pond physics, and devices that speak the real protocols."""
