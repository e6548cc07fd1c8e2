"""Times every feature in one run. It takes about half an hour, and needs a quiet machine."""

import subprocess
import sys
from pathlib import Path

PARTS = [
    ["agents.py"],
    ["commands.py"],
    ["crowds.py", "simulated", "processes", "day"],
    ["agreement.py", "1", "recordings"],
    ["groups.py", "speed"],
    ["files.py"],
    ["viewing.py"],
]

if __name__ == "__main__":
    for script, *arguments in PARTS:
        print(f"\n## {script}", *arguments, flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
