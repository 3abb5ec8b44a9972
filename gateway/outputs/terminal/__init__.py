"""What `pondcast status` shows."""
