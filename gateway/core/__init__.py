"""The types and arithmetic that every other folder shares. It imports none of them."""
