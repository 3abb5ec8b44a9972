"""Everything that runs on the Raspberry Pi."""

import os

# onnxruntime reads this once, as it loads; without it the official builds report to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"
