"""What the benchmarks share: where the recordings are, and how figures are printed."""

import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("OSPACE_DATA", ROOT.parent / "shared" / "data"))
OSPACE = [sys.executable, "-P", "-m", "ospace.console"]

sys.path.append(str(ROOT / "tests" / "support"))


def needs_data():
    if not DATA.is_dir():
        print("Skipped: needs the recordings. Set OSPACE_DATA (see docs/measurements.md).")
        sys.exit(0)


def table(header, rows, digits=3):
    """Print a Markdown table, each row as soon as it is ready."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
