import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = Path(os.environ.get("OSPACE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the recordings: set OSPACE_DATA (see docs/measurements.md)")
    return folder.resolve()


@pytest.fixture(scope="session")
def program():
    """Find a program. Without it the test skips, or fails in CI."""

    def find(name):
        found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
        return found

    return find


@pytest.fixture(scope="session")
def ospace():
    """Run the real command, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-P", "-m", "ospace.console", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
