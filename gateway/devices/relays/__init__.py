"""One driver for each kind of relay. All say "off" only as a lease that the relay itself ends."""
