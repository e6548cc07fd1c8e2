"""A Mosquitto such as a user already has: no part of its set-up comes from ospace."""

import socket
import subprocess

import pytest
from site_hosts import Running, until

from ospace.testbed.broker import free_port


class OwnBroker:
    def __init__(self, program, folder):
        self._program, self._folder, self.port, self._running = program, folder, free_port(), None

    def start(self, settings="allow_anonymous true"):
        file = self._folder / "own.conf"
        file.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self._running = Running([self._program("mosquitto"), "-c", file])
        until(self._listens, 20, self._running.log)
        return f"mqtt://127.0.0.1:{self.port}"

    def password_settings(self, user, password):
        file = self._folder / "passwords"
        subprocess.run([self._program("mosquitto_passwd"), "-c", "-b", file, user, password], check=True)
        return f"password_file {file}"

    def stop(self):
        if self._running:
            self._running.stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def own_broker(program, tmp_path):
    broker = OwnBroker(program, tmp_path)
    yield broker
    broker.stop()
