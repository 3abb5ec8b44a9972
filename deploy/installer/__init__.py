"""What `install` runs on the gateway, as root: `prepare` with Python alone, then `switch` inside the new release."""
