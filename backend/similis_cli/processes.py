"""The processes of a deployment, one a command. `similis serve` runs them all."""

import os
import signal
import sys
import threading
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from similis.errors import SimilisError
from similis_cli.database import connect, start_django

app = typer.Typer(no_args_is_help=True)

Host = Annotated[str, typer.Option(help="Address to listen on. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=1, max=65_535, help="Port to listen on.")]

_SMALL_FOOTPRINT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
}


class Queue(StrEnum):
    SHORT = "short"
    COMPUTE = "compute"


@app.callback()
def run(supervised: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run one process of a scaled-out deployment."""
    if supervised:
        threading.Thread(target=_stop_with_supervisor, daemon=True).start()


def _stop_with_supervisor() -> None:
    """The supervisor holds our stdin open, so that its death, however sudden, is seen here."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


@app.command()
def migrate() -> None:
    """Bring the database up to date. Run it before the other processes start."""
    connect()
    from similis_server.jobs.broker import declare_queues

    declare_queues()


@app.command()
def health(role: Annotated[str, typer.Argument(help="compute or sweep")]) -> None:
    """Succeed if a process of this role has been alive lately."""
    start_django()
    from similis_server.jobs import heartbeats

    if role not in heartbeats.alive():
        raise SimilisError(heartbeats.ROLES.get(role, f"There is no role {role!r}."))


@app.command()
def web(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    processes: Annotated[int, typer.Option(min=1, help="Web processes.")] = 1,
) -> None:
    """Serve the pages and the REST API."""
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    start_django()
    from django.conf import settings

    from similis_server.studies.files import RENDITIONS

    # Nine requests in ten are for images. From a local folder they never reach Python.
    renditions = [] if settings.S3_BUCKET else [Path(settings.MEDIA_ROOT, RENDITIONS)]
    for folder in renditions:
        folder.mkdir(parents=True, exist_ok=True)
    # The processes that Granian starts do no linear algebra, and share one heap among threads.
    for name, value in _SMALL_FOOTPRINT.items():
        os.environ.setdefault(name, value)
    Granian(
        "similis_server.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=8,
        runtime_blocking_threads=4,
        websockets=False,
        backlog=4096,
        static_path_route=["/i"] * len(renditions),
        static_path_mount=renditions,
        static_path_expires=365 * 86_400,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
    ).serve()


@app.command()
def worker(queue: Annotated[Queue, typer.Argument(help="Which work to take.")]) -> None:
    """Take short tasks, or computations: features, fits and selection."""
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    start_django()
    from similis_server.jobs.heartbeats import keep_beating
    from similis_workers.app import app as celery

    if queue == Queue.COMPUTE:
        # Participants come first. Pyro's state is process-wide, so it is one fit a process.
        os.nice(10)
        keep_beating("compute")
        pool = ["--pool=solo"]
    else:
        pool = ["--pool=threads", "--concurrency=4"]
    # Its advice names an option that this command does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    name = f"--hostname={queue}-{os.getpid()}@%h"
    celery.start(["--quiet", "worker", f"--queues={queue}", name, *pool, *alone])


@app.command()
def sweep() -> None:
    """Send the periodic sweep to the workers. Run one of these a deployment."""
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    start_django()
    from similis_workers.app import app as celery

    celery.start(["--quiet", "beat"])
