"""From readings to what a model reads. The gateway and the trainer share this code."""
