"""Real deployments for tests: `similis serve`, embedded or on PostgreSQL and Redis."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import redis

SIMILIS = [sys.executable, "-m", "similis_cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=240):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(0.2)
    raise AssertionError(f"{condition} did not come true")


@contextmanager
def background(command, stop_signal=signal.SIGTERM, **options):
    """A process that runs for the length of the block."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop_signal)


@contextmanager
def postgres():
    """The URL of an empty PostgreSQL database on loopback."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    tools, port = Path(initdb).resolve().parent, str(free_port())
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = ["-D", "data", "-U", "similis", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([tools / "initdb", *create], check=True, **quiet)
        serve = [tools / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with background(serve, signal.SIGINT, stderr=subprocess.DEVNULL, **quiet):
            ready = [tools / "pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "similis"]
            wait_for(lambda: subprocess.run(ready, **quiet).returncode == 0)
            yield f"postgres://similis@127.0.0.1:{port}/postgres"


@contextmanager
def redis_server():
    """The URL of an empty Redis on loopback."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with background(command, stdout=subprocess.DEVNULL):
        wait_for(redis.Redis("127.0.0.1", port).ping)
        yield f"redis://127.0.0.1:{port}/0"


class Deployment:
    """A data directory, and the `similis` command as a researcher runs it on that."""

    def __init__(self, folder, command=SIMILIS, **variables):
        self.folder, self.command, self.port = folder, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {**os.environ, "SIMILIS_DATA_DIR": str(folder / "data")}
        self.environment |= {"DATABASE_URL": "", "REDIS_URL": "", **variables}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    @contextmanager
    def serving(self, *arguments):
        """The process of `similis serve`, or of the given command, once it serves pages."""
        command = [*self.command, *(arguments or ["serve"]), "--port", str(self.port)]
        options = {"env": self.environment, "cwd": self.folder, "text": True}
        with background(command, stdout=subprocess.PIPE, **options) as process:
            # The password comes last of what the command prints once it is ready.
            self.printed = {}
            while "Password" not in self.printed:
                line = process.stdout.readline()
                assert line, "The server ended before it was ready"
                self.printed[line[:10].strip()] = line[10:].strip()
            yield process

    def api(self):
        """A client of the REST API with a researcher's token."""
        headers = {"Authorization": f"Token {self.run('token').stdout.strip()}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)
