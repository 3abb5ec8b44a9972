"""One file that holds all that a gateway has: configuration, history, saved values, bundles and learning."""
