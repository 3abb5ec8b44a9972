"""Subcommands of `pondcast`; `gateway.cli` holds the table that names them."""
