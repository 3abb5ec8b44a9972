"""Runs on an operator's computer: reads logs, trains bundles and judges them."""

import os

# TensorFlow reads these as it is imported, and otherwise fills the terminal with notes on the processor.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
