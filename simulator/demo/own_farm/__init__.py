"""`pondcast demo farm.toml`: a user's own configuration, on simulated water and hardware."""
