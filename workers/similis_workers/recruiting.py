"""The tasks that recruit and pay."""

from similis_server.core.jobs import leases
from similis_server.recruiting import sync
from similis_workers.app import app


@app.task(name=sync.TASK)
def sync_campaign(job_id: int) -> None:
    leases.run(job_id, sync.run, sync.give_up)


@app.task(name="recruiting.sweep")
def sweep() -> None:
    sync.sweep()
