import sys
from pathlib import Path

# The tests share their sounds and their conformance checks with the tools.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))
