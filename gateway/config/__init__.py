"""The farm's configuration: its schema, the limits of each species, and the file reader."""
