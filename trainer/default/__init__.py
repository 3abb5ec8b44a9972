"""The default method, and the pretraining of the starter bundle that it begins from."""
