"""The work behind `pondcast init`, `scan` and `check`. The daemon loads none of it."""
