"""Plumbing: the clock, whole files, the broker connection and the log's CSV spelling."""
