"""What the published methods do at forecast time. The trainer calls the same code on its training windows."""
