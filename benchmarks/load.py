"""Many participants at once on the 50,000-image study, while rounds run.

    python -m benchmarks.load DATA LARGE_STUDY [--scaled] [--s3] [--participants N] [--runs N]

All but 300 of the participants are at work when the clock starts. Those 300 arrive within ten
seconds, which is the rush. From then on as many arrive and finish each second as would in a steady
crowd. Each loads the page with its scripts and starts a session, and then every nine seconds gives
an answer and fetches nine images. The clock of a call starts when it was due, so a backlog in this
process counts against the server.
"""

import argparse
import asyncio
import gc
import json
import random
import re
import secrets
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import similis_frontend
from benchmarks.deployed import large_deployment
from tests.deployment import web_memory

SECONDS_AN_ANSWER = 9
TRIALS = 50
BURST, BURST_SECONDS = 300, 10
STATIC = Path(similis_frontend.__file__).parent / "static"
ASSETS = [
    f"/static/{path.relative_to(STATIC)}"
    for path in [STATIC / "similis/base.css", *STATIC.glob("similis/participant/**/*.*")]
]
HEAVY_USES = ["judgments.csv", "judgments.parquet", "embedding.csv", "stimuli/", "map/", "charts/"]


class Line(asyncio.Protocol):
    """A kept-alive connection. A full HTTP client would take more of the cores than the server."""

    def connection_made(self, transport) -> None:
        self.transport, self.reply = transport, None

    def connection_lost(self, error) -> None:
        if self.reply and not self.reply.done():
            self.reply.set_exception(ConnectionError())

    def send(self, request: bytes) -> asyncio.Future:
        self.received, self.reply = b"", asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self.reply

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        if ended and (len(body) == int(length[1]) if length else body.endswith(b"\n0\r\n\r\n")):
            self.reply.set_result((int(head[9:12]), body))


class Person:
    def __init__(self, crowd) -> None:
        self.crowd, self.trials = crowd, []
        # The deployment believes this header, as it would behind a proxy.
        address = ".".join(["127", *map(str, random.randbytes(3))])
        self.headers = f"Host: localhost\r\nX-Forwarded-For: {address}\r\n"

    async def call(self, kind, method, path, body=None, due=None):
        due, crowd = due or time.perf_counter(), self.crowd
        sent = json.dumps(body) if body else ""
        about = f"Content-Type: application/json\r\nContent-Length: {len(sent)}\r\n" * bool(sent)
        request = f"{method} {path} HTTP/1.1\r\n{self.headers}{about}\r\n{sent}"
        try:
            status, reply = await crowd.send(request.encode())
        except OSError:
            status = 0
        if status not in (200, 201):
            crowd.errors[kind] += 1
            return None
        crowd.times[due < crowd.rush_ends, kind].append(time.perf_counter() - due)
        return json.loads(reply) if "/api/" in path else None

    async def fetch_all(self, kind, paths) -> None:
        await asyncio.gather(*(self.call(kind, "GET", path) for path in paths))

    async def start(self) -> None:
        arrival = {"consent": True, "browser": secrets.token_hex(16)}
        if started := await self.call("start", "POST", "/api/v1/studies/large/sessions/", arrival):
            self.headers += f"Authorization: Bearer {started['token']}\r\n"
            batch = await self.call("trials", "GET", "/api/v1/session/trials/")
            self.trials = batch["trials"] if batch else []

    async def answer(self, due=None) -> None:
        choices = random.sample(range(8), 2)
        click = {"action": "select", "t_ms": 5000, "input": "mouse"}
        body = {
            "choices": choices,
            "rt_ms": 9000,
            "clicks": [click | {"reference": choice} for choice in choices],
            "viewport": {"width": 1440, "height": 900, "pixel_ratio": 2},
        }
        path = f"/api/v1/session/answers/{self.trials.pop(0)['position']}/"
        await self.call("answer", "PUT", path, body, due)

    async def arrive(self, delay: float) -> None:
        await asyncio.sleep(delay)
        await self.call("page", "GET", "/s/large/")
        await self.fetch_all("script or style", ASSETS)
        await self.start()
        await self.work()

    async def work(self) -> None:
        due = time.perf_counter() + random.uniform(0, SECONDS_AN_ANSWER)
        while self.trials and due < self.crowd.ends:
            await asyncio.sleep(due - time.perf_counter())
            trial = self.trials[0]
            await self.answer(due)
            images = [trial["query"], *trial["references"]]
            await self.fetch_all("image", [self.crowd.copies + image for image in images])
            if not self.trials:
                await self.call("finish", "POST", "/api/v1/session/finish/")
            due += SECONDS_AN_ANSWER


class Crowd:
    def __init__(self, port: int, size: int, seconds: float, s3: bool) -> None:
        # With S3 the page asks for the web server's copy of each image.
        self.copies = "/copies" * s3
        self.port, self.size, self.seconds, self.idle = port, size, seconds, []
        self.times, self.errors, self.rush_ends = defaultdict(list), Counter(), 0.0
        self.at_work = [Person(self) for _ in range(size - BURST)]
        self.turnover = np.arange(BURST_SECONDS, seconds, TRIALS * SECONDS_AN_ANSWER / size)

    async def send(self, request: bytes) -> tuple[int, bytes]:
        while self.idle and self.idle[-1].transport.is_closing():
            self.idle.pop()
        if self.idle:
            line = self.idle.pop()
        else:
            loop = asyncio.get_running_loop()
            _, line = await loop.create_connection(Line, "127.0.0.1", self.port)
        reply = await line.send(request)
        self.idle.append(line)
        return reply

    async def gather(self) -> None:
        """Start the sessions of those at work, and bring some of them near their end."""
        few = asyncio.Semaphore(4)

        async def seat(place, person):
            leaving = place < len(self.turnover)
            left = 2 + place * 2 // len(self.turnover) if leaving else TRIALS - 1
            async with few:
                await person.start()
                while len(person.trials) > left:
                    await person.answer()

        await asyncio.gather(*(seat(*each) for each in enumerate(self.at_work)))
        self.times.clear()
        gc.freeze()

    async def measure(self, api) -> None:
        await asyncio.to_thread(keep_a_round_running, api)
        self.ends = time.perf_counter() + self.seconds
        # The last of the 300 need a moment to load the page.
        self.rush_ends = time.perf_counter() + BURST_SECONDS + 1
        delays = [*np.arange(0, BURST_SECONDS, BURST_SECONDS / BURST), *self.turnover]
        people = asyncio.gather(
            *(person.work() for person in self.at_work),
            *(Person(self).arrive(delay) for delay in delays),
        )
        self.looks = []
        while not (await asyncio.wait([people], timeout=3))[0]:
            self.looks.append(await asyncio.to_thread(keep_a_round_running, api))

    def report(self) -> None:
        running = f"a round was running at {sum(self.looks)} of {len(self.looks)} looks"
        print(f"\n{self.size:,} participants; {running}; errors: {dict(self.errors) or 0}")
        calls = ("start", "trials", "answer", "finish")
        for rush, title in ((True, "In the rush"), (False, "After it")):
            print(f"{title:20}{'calls':>8}{'median':>8}{'95%':>8}{'99%':>8}  (ms)")
            kinds = {kind: times for (early, kind), times in self.times.items() if early == rush}
            every = [seconds for kind in calls for seconds in kinds.get(kind, [])]
            for kind, times in [*sorted(kinds.items()), ("all API calls", every)]:
                quantiles = 1000 * np.percentile(times, [50, 95, 99])
                print(f"  {kind:18}{len(times):8}", *(f"{ms:7.0f}" for ms in quantiles))


def keep_a_round_running(api) -> bool:
    """Excluding one more session changes the judgments, so that the round must fit anew."""
    running = any(r["state"] == "running" for r in api.get("studies/large/rounds/").json())
    api.patch(f"studies/large/review/{random.randrange(1, 8000)}/", json={"excluded": True})
    api.post("studies/large/rounds/")
    return running


def report_memory(deployment, api) -> None:
    print(f"Web processes after the load, MB: {web_memory(deployment.port)}")
    name = api.get("studies/large/stimuli/").json()[0]["name"]
    for path in [f"neighbours/?stimulus={name}", *HEAVY_USES]:
        with api.stream("GET", f"studies/large/{path}") as response:
            sum(map(len, response.raise_for_status().iter_raw()))
    print(f"And after neighbours, exports and charts: {web_memory(deployment.port)}")


async def run(deployment, size: int, seconds: float) -> None:
    with deployment.api() as api:
        crowd = Crowd(deployment.port, size, seconds, "SIMILIS_S3_BUCKET" in deployment.environment)
        await crowd.gather()
        await crowd.measure(api)
        crowd.report()
        report_memory(deployment, api)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("built", type=Path, help="What large_study.py built.")
    parser.add_argument("--scaled", action="store_true", help="On PostgreSQL and Redis.")
    parser.add_argument("--s3", action="store_true", help="With images and models in a bucket.")
    parser.add_argument("--participants", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--runs", type=int, default=1, help="Crowds, one after another.")
    options = parser.parse_args()
    with large_deployment(options.data, options.built, options.scaled, options.s3) as served:
        for _ in range(options.runs):
            asyncio.run(run(served, options.participants, options.seconds))
