"""Nights of random faults through the real `step`, to see whether a working aerator is ever left idle."""
