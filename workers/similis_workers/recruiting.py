"""The tasks that recruit and pay."""

from similis_server.core.jobs import leases
from similis_server.recruiting import syncing
from similis_workers.app import app


@app.task(name=syncing.TASK)
def sync(job_id: int) -> None:
    leases.run(job_id, syncing.sync, syncing.give_up)


@app.task(name="recruiting.sweep")
def sweep() -> None:
    syncing.sweep()
