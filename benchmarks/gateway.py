"""CPU time of a web process for each kind of request, beside stock Granian's for the same Django.

python -m benchmarks.gateway
"""

import http.client
import json
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from similis.stimuli.drawn import draw_stimuli
from tests.deployment import Deployment, Service, children_of

CALLS = 500
STALLED = 8
_PROMISE = {"Content-Length": "99"}


def cpu_seconds(pid: int) -> float:
    """Of the process and its children, from the scheduler's nanoseconds."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    own = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return own + sum(map(cpu_seconds, children_of(pid)))


def measure(name: str, server: Service, port: int) -> None:
    line = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Content-Type": "application/json"}

    def call(method: str, path: str, body: object = None) -> bytes:
        line.request(method, path, body and json.dumps(body).encode(), headers)
        reply = line.getresponse()
        assert reply.status < 300, (path, reply.status)
        return reply.read()

    token = json.loads(call("POST", "/api/v1/studies/s/sessions/", {"consent": True}))["token"]
    headers["Authorization"] = f"Bearer {token}"
    image = json.loads(call("GET", "/api/v1/session/trials/"))["trials"][0]["query"]
    answer = {"choices": [0, 1], "rt_ms": 2000}
    kinds = {
        "answer": lambda n: call("PUT", f"/api/v1/session/answers/{n}/", answer),
        "script": lambda n: call("GET", "/static/similis/participant/main.js"),
        "image": lambda n: call("GET", image),
    }
    for kind, send in kinds.items():
        send(CALLS)
        before = cpu_seconds(server.process.pid)
        for number in range(CALLS):
            send(number)
        spent = cpu_seconds(server.process.pid) - before
        print(f"{name:15}{kind:8}{1e6 * spent / CALLS:6.0f} µs")

    with ExitStack() as stack:
        for _ in range(STALLED):
            slow = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port)))
            slow.request("PUT", "/api/v1/session/answers/0/", headers=headers | _PROMISE)
        try:
            outcome = str(httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=10).status_code)
        except httpx.TimeoutException:
            outcome = "no reply in 10 s"
        print(f"{name:15}beside {STALLED} stalled answers: {outcome}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        site = Deployment(Path(folder))
        draw_stimuli(site.folder / "images", 12, seed=0)
        long = f"--set=session_trials={CALLS + 1}"
        site.run("study", "create", "s", "--images=images", "--features=none", long)
        site.run("study", "open", "s")
        stock = [sys.executable, "-m", "granian", "--interface=wsgi", f"--port={site.port}"]
        stock += ["--blocking-threads=8", "--static-path-route=/i"]
        stock += [f"--static-path-mount={folder}/data/files/renditions"]
        servers = {
            "Similis": site.service("web", "--processes", "1"),
            "stock Granian": Service(
                [*stock, "similis_server.wsgi:application"],
                ready=lambda: httpx.get(f"{site.url}/healthz").is_success,
                env=site.environment,
            ),
        }
        for name, server in servers.items():
            with server:
                measure(name, server, site.port)
