"""Real `ospace run` processes on loopback, driven as a user would."""

import json
import socket
import subprocess
import sys
import threading
import time


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout=40, meanwhile=lambda: None):
    """Wait for a condition, and give its value."""
    end = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        meanwhile()
        time.sleep(0.05)
    return value


class Device:
    def __init__(self, command, identity, port, *options):
        network = ["--interface", "127.0.0.1", "--set", f"port={port}"]
        words = [
            sys.executable,
            "-P",
            "-m",
            "ospace.console",
            command,
            str(identity),
            *network,
            *map(str, options),
        ]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(words, encoding="utf-8", **pipes)
        self.lines, self.log = [], []
        self._readers = [
            threading.Thread(target=self.lines.extend, args=[map(json.loads, self.process.stdout)]),
            threading.Thread(target=self.log.extend, args=[self.process.stderr]),
        ]
        for reader in self._readers:
            reader.start()

    def feed(self, line=None, **fields):
        self.process.stdin.write((line or json.dumps(fields)) + "\n")
        self.process.stdin.flush()

    @property
    def members(self):
        return self.lines[-1]["members"] if self.lines else None

    def close(self):
        self.process.kill()
        self.process.wait()
        for reader in self._readers:
            reader.join()
