"""Self-contained HTML reports, and the replay of a log that counts falls and warnings."""
