"""Runs on an operator's computer: reads logs, trains bundles and judges them."""
