"""`pondcast demo`: what happens on the farm, and how the terminal tells it."""
