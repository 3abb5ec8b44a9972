"""What `pondcast init` writes: an example to edit, or a whole farm from a list of its ponds."""
