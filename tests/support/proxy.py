"""A real nginx on loopback, in front of a test's own server."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.server import free_port
from tests.support.stores import eventually

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
needs_nginx = pytest.mark.skipif(not NGINX, reason="No nginx")

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        {location}
    }}
}}
"""


@contextmanager
def nginx(folder, location):
    """Gives the proxy's URL."""
    port = free_port()
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, location=location))
    with subprocess.Popen([NGINX, "-p", folder, "-e", "error.log", "-c", "nginx.conf"]) as process:
        try:
            eventually(lambda: process.poll() is not None or _listens(port))
            assert process.poll() is None, (folder / "error.log").read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
