"""Real deployments for tests: `similis serve`, embedded or on PostgreSQL and Redis."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import redis
import yaml

COMPOSE = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
SIMILIS = [sys.executable, "-m", "similis_cli"]
# No test may reach a real service, whatever the developer's shell holds. Nothing listens on port 9.
OUTSIDE_SERVICES = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "SIMILIS_MTURK_ENDPOINT": "http://127.0.0.1:9",
    "SIMILIS_PROLIFIC_ENDPOINT": "http://127.0.0.1:9",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=150):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(0.2)
    raise AssertionError(f"{condition} did not come true")


@contextmanager
def background(command, **options):
    """A process that runs for the length of the block."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def kill_tree(pid):
    """SIGKILL a process and all that it started, as a power cut or a container's end would."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
        for child in children_of(pid):
            kill_tree(child)
        os.kill(pid, signal.SIGKILL)


def children_of(pid):
    """The command line of each child of a process, by its ID."""
    listed = subprocess.run(["ps", "-Awwo", "ppid=,pid=,args="], capture_output=True, text=True)
    rows = (line.split(maxsplit=2) for line in listed.stdout.splitlines())
    return {int(child): command for parent, child, command in rows if int(parent) == pid}


def web_memory(port, measure="VmRSS"):
    """Resident megabytes of each process that serves requests on that port. VmHWM is the peak."""
    listed = subprocess.run(["ps", "-Awwo", "pid=,args="], capture_output=True, text=True)
    parents = re.findall(rf"(\d+) .* web .*--port {port}\b", listed.stdout)
    children = (child for parent in parents for child in children_of(int(parent)).items())
    statuses = (Path(f"/proc/{pid}/status") for pid, words in children if "spawn_main" in words)
    kibibytes = (re.search(rf"{measure}:\s*(\d+)", status.read_text())[1] for status in statuses)
    return [int(size) * 1024 // 10**6 for size in kibibytes]


class Service:
    """A process that runs for the length of a block, and that a test may crash."""

    def __init__(self, command, url="", ready=lambda: True, stop_signal=signal.SIGTERM, **options):
        self.command, self.url, self.ready = command, url, ready
        self.stop_signal, self.options = stop_signal, {"stdout": subprocess.DEVNULL} | options

    def __enter__(self):
        self.process = subprocess.Popen(self.command, **self.options)
        wait_for(self._is_up)
        return self

    def _is_up(self):
        # PostgreSQL refuses to start until the processes of its last life are gone.
        if self.process.poll() is not None:
            self.process = subprocess.Popen(self.command, **self.options)
        return self.ready()

    def __exit__(self, *error):
        self.process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.wait()

    def crash(self, seconds=0):
        kill_tree(self.process.pid)
        self.process.wait()
        time.sleep(seconds)
        self.__enter__()


@contextmanager
def postgres(*options):
    """An empty PostgreSQL database on loopback."""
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
        ready = [tools / "pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "similis"]
        serve = ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, *options]
        with Service(
            [tools / "postgres", *serve],
            url=f"postgres://similis@127.0.0.1:{port}/postgres",
            ready=lambda: subprocess.run(ready, **quiet).returncode == 0,
            stop_signal=signal.SIGINT,
            stderr=subprocess.DEVNULL,
            **quiet,
        ) as service:
            yield service


def redis_server(folder):
    """Redis on loopback, as docker-compose.yml runs it."""
    port = free_port()
    command = [*compose_command("redis"), "--bind", "127.0.0.1", "--port", str(port)]
    ready = redis.Redis("127.0.0.1", port, retry=None).ping
    return Service(command, f"redis://127.0.0.1:{port}/0", ready, cwd=folder)


@contextmanager
def s3_bucket():
    """The variables that send Similis to an empty bucket of moto's, on loopback."""
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    with Service(command, url, lambda: httpx.put(f"{url}/similis"), stderr=subprocess.DEVNULL):
        yield {"SIMILIS_S3_BUCKET": "similis", "AWS_ENDPOINT_URL_S3": url}


def compose_command(service):
    return COMPOSE["services"][service]["command"]


class Deployment:
    """A data directory, and the `similis` command as a researcher runs it on that."""

    def __init__(self, folder, command=SIMILIS, **variables):
        self.folder, self.command, self.port = folder, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {**os.environ, "SIMILIS_DATA_DIR": str(folder / "data")}
        self.environment |= {"DATABASE_URL": "", "REDIS_URL": "", **OUTSIDE_SERVICES, **variables}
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

    def service(self, name, *options):
        """One of the processes of docker-compose.yml, started natively."""
        local = {"0.0.0.0": "127.0.0.1", "8000": str(self.port)}
        command = [*self.command, *(local.get(word, word) for word in compose_command(name)[1:])]
        command += options

        def ready():
            return name != "web" or httpx.get(f"{self.url}/healthz").is_success

        return Service(command, self.url, ready, env=self.environment, cwd=self.folder)

    @contextmanager
    def composed(self):
        """All of them: a list for each service, by its name."""
        self.run(*compose_command("migrate")[1:])
        with ExitStack() as stack:
            yield {
                name: [
                    stack.enter_context(self.service(name))
                    for _ in range(COMPOSE["services"][name].get("scale", 1))
                ]
                for name in ("compute", "short", "sweep", "web")
            }

    def api(self):
        """A client of the REST API with a researcher's token."""
        headers = {"Authorization": f"Token {self.run('token').stdout.strip()}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)
