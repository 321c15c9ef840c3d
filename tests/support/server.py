"""The real server, in a process of its own."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
SERVE = (sys.executable, "-m", "beltwatch", "serve", "--port")
STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), "--server.port")
START_TIMEOUT_S = 90


def free_port(host="127.0.0.1"):
    with socket.create_server((host, 0)) as held:
        return held.getsockname()[1]


class Server:
    """Keeps its store and log in `folder`. It can be stopped and started again, on the same store and port."""

    def __init__(self, folder, *arguments, command=SERVE, env=None, host="127.0.0.1"):
        self.host, self.port = host, free_port(host)
        self.url = f"http://{host}:{self.port}"
        self.db = folder / "beltwatch.db"
        self._folder = folder
        self._log = folder / "server.log"
        self._command = [*command, str(self.port), *arguments]
        self._env = {**os.environ, "BELTWATCH_DB": str(self.db), "PYTHONPATH": str(ROOT), **(env or {})}
        self.process = None

    @property
    def output(self):
        return self._log.read_text()

    def start(self):
        with self._log.open("a") as log:
            self.process = psutil.Popen(
                self._command, cwd=self._folder, env=self._env, stdout=log, stderr=subprocess.STDOUT
            )
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._listening():
            if time.monotonic() > deadline or self.process.poll() is not None:
                self.stop()
                raise AssertionError(f"The server did not start:\n{self.output}")
            time.sleep(0.1)
        return self

    def _listening(self):
        """For a moment before it starts, the server listens only to try the port; so wait for an answer."""
        try:
            with socket.create_connection((self.host, self.port), timeout=START_TIMEOUT_S) as connection:
                connection.sendall(b"GET /_stcore/health HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
                return connection.recv(4) == b"HTTP"
        except OSError:
            return False

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(20)
            except psutil.TimeoutExpired:
                self.process.kill()
                self.process.wait()
