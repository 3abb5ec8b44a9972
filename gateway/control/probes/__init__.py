"""From readings to what is believed about a pond's water."""
