"""The pieces that the recipes are made of. Only `networks` imports TensorFlow."""
