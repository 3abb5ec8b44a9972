"""`pondcast commission`: the walk that proves each device to be the one that the configuration says."""
