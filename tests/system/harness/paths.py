"""Where things are. COREBUSY_BUILD moves the builds, and COREBUSY picks another binary."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("COREBUSY_BUILD", REPO / "build")).resolve()
ARM64_BUILD = Path(f"{BUILD}-arm64")
COREBUSY = Path(os.environ.get("COREBUSY", BUILD / "corebusy")).resolve()
WORKLOADS = BUILD / "workloads"
SCHEMA = REPO / "docs/output.schema.json"
