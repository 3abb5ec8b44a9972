"""Looks after gateways over SSH: install, push, rollback, pull and status."""
