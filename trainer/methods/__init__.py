"""The five published methods. Each is a short recipe over the shared pieces in `parts`."""
