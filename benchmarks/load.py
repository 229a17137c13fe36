"""Many participants at once on the 50,000-image study, while rounds run.

    python -m benchmarks.load DATA_FOLDER LARGE_STUDY [--scaled] [--participants 1000 2000]

The first 300 participants arrive within ten seconds, the rest at half that pace, and then as many a
second as would be finishing. Each loads the page, starts a session, and then every nine seconds
fetches nine images and gives an answer. The clock of a call starts when it was due, so a backlog in
this process counts against the server.
"""

import argparse
import asyncio
import random
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks.deployed import large_deployment

SECONDS_AN_ANSWER = 9
TRIALS = 50
BURST, BURST_SECONDS = 300, 10


class Crowd:
    def __init__(self, client: aiohttp.ClientSession, size: int, seconds: float) -> None:
        self.client = client
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: dict[str, int] = defaultdict(int)
        burst = np.arange(0, BURST_SECONDS, BURST_SECONDS / BURST)
        rest = BURST_SECONDS * (1 + 2 * np.arange(max(size - BURST, 0)) / BURST)
        first = [*burst, *rest][:size]
        turnover = first[-1] + np.arange(0, seconds, TRIALS * SECONDS_AN_ANSWER / size)
        self.arrivals = [*first, *turnover]
        self.all_in = time.perf_counter() + first[-1]
        self.ends = self.all_in + seconds

    def stage(self) -> str:
        return "all in" if time.perf_counter() > self.all_in else "arriving"

    async def call(self, kind, method, path, due=None, **options):
        due = due or time.perf_counter()
        try:
            async with self.client.request(method, path, **options) as response:
                response.raise_for_status()
                body = await (response.json() if "/api/" in path else response.read())
        except (aiohttp.ClientError, TimeoutError):
            self.errors[kind] += 1
            return None
        self.times[kind].append(time.perf_counter() - due)
        return body

    async def participate(self, delay: float) -> None:
        await asyncio.sleep(delay)
        wave = "first 300" if delay < BURST_SECONDS else self.stage()
        await self.call(f"page, {wave}", "GET", "/s/large/")
        path, consent = "/api/v1/studies/large/sessions/", {"consent": True}
        if not (started := await self.call(f"start, {wave}", "POST", path, json=consent)):
            return
        bearer = {"headers": {"Authorization": f"Bearer {started['token']}"}}
        batch = await self.call(f"trials, {wave}", "GET", "/api/v1/session/trials/", **bearer)
        due = time.perf_counter() + random.uniform(0, SECONDS_AN_ANSWER)
        for trial in batch["trials"] if batch else []:
            if due > self.ends:
                break
            await asyncio.sleep(due - time.perf_counter())
            path = f"/api/v1/session/answers/{trial['position']}/"
            await self.call(f"answer, {self.stage()}", "PUT", path, due, json=answer(), **bearer)
            images = [trial["query"], *trial["references"]]
            await asyncio.gather(*(self.call("image", "GET", image) for image in images))
            due += SECONDS_AN_ANSWER


def answer() -> dict:
    choices = random.sample(range(8), 2)
    clicks = [{"reference": c, "action": "select", "t_ms": 5000, "input": "mouse"} for c in choices]
    viewport = {"width": 1440, "height": 900, "pixel_ratio": 2}
    return {"choices": choices, "rt_ms": 9000, "clicks": clicks, "viewport": viewport}


async def run(deployment, api, size: int, seconds: float) -> None:
    connections = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(deployment.url, connector=connections) as client:
        crowd = Crowd(client, size, seconds)
        people = asyncio.gather(*map(crowd.participate, crowd.arrivals))
        looks = []
        while not people.done():
            looks.append(await asyncio.to_thread(keep_a_round_running, api))
            await asyncio.wait([people], timeout=5)
    print(f"\n{size:,} participants; a round was running at {sum(looks)} of {len(looks)} looks")
    print(f"{'':24}{'calls':>8}{'errors':>8}{'median':>8}{'95%':>8}{'99%':>8}  (ms)")
    for kind, times in sorted(crowd.times.items()):
        quantiles = "".join(f"{ms:8.0f}" for ms in 1000 * np.percentile(times, [50, 95, 99]))
        print(f"{kind:24}{len(times):8}{crowd.errors[kind]:8}{quantiles}")
    print(
        f"errors in all: {sum(crowd.errors.values())}; web processes, MB: {web_memory(deployment)}"
    )


def keep_a_round_running(api) -> bool:
    """Excluding one more session changes the judgments, so that the round must fit anew."""
    running = any(r["state"] == "running" for r in api.get("studies/large/rounds/").json())
    api.patch(f"studies/large/review/{random.randrange(1, 8000)}/", json={"excluded": True})
    api.post("studies/large/rounds/")
    return running


def web_memory(deployment) -> list[int]:
    """Resident megabytes of each process that serves requests."""
    listed = subprocess.run(
        ["ps", "-Awwo", "pid=,ppid=,rss=,args="], capture_output=True, text=True
    )
    rows = [line.split(maxsplit=3) for line in listed.stdout.splitlines()]
    web = {pid for pid, _, _, words in rows if " web " in words and f" {deployment.port}" in words}
    return [
        int(rss) // 1024 for _, parent, rss, words in rows if parent in web and "spawn" in words
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("built", type=Path, help="What large_study.py built.")
    parser.add_argument("--scaled", action="store_true", help="On PostgreSQL and Redis.")
    parser.add_argument("--participants", type=int, nargs="+", default=[1000])
    parser.add_argument("--seconds", type=float, default=45, help="With everyone in.")
    options = parser.parse_args()
    with (
        large_deployment(options.data, options.built, options.scaled) as served,
        served.api() as api,
    ):
        for size in options.participants:
            asyncio.run(run(served, api, size, options.seconds))
