"""RS485: the serial port, the thread that owns it, and the devices that are polled on it."""
