"""Commands that run the server and let a researcher into it."""

import os
from typing import Annotated

import typer

from similis_cli.database import connect
from similis_cli.processes import Host, Port
from similis_cli.terminal import console

app = typer.Typer()


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Compute workers.", show_default="3 from eight cores up, else 1"),
    ] = None,
) -> None:
    """Run the participant's pages, the dashboard, the REST API and the workers."""
    connect()
    from django.conf import settings

    from similis_cli.supervisor import Supervisor
    from similis_server import accounts
    from similis_server.studies.models import Study

    supervisor = Supervisor(host, port, workers or (3 if (os.cpu_count() or 1) >= 8 else 1))
    with supervisor.running():
        admin = accounts.administrator()
        known = admin.has_usable_password()
        secret = "(`similis password` makes a new one)" if known else accounts.new_password(admin)
        typer.echo(f"Dashboard  {supervisor.public_url}/")
        typer.echo(f"User       {admin.username}\nPassword   {secret}")
        for study in Study.objects.filter(state=Study.State.OPEN):
            typer.echo(f"Open study {supervisor.public_url}/s/{study.slug}/")
        console.print(f"Data is in {settings.DATA_DIR}. Ctrl-C stops the server.")
        supervisor.watch()


@app.command()
def demo(port: Port = 8000) -> None:
    """Run a live example study with simulated participants. Nothing of it is kept."""
    from similis_cli.demo import run_demo

    run_demo(port)


@app.command()
def token() -> None:
    """Print a new API token of the first administrator."""
    connect()
    from similis_server import accounts

    typer.echo(accounts.new_token(accounts.administrator()))


@app.command()
def password() -> None:
    """Give the first administrator a new password, and print it."""
    connect()
    from similis_server import accounts

    admin = accounts.administrator()
    console.print(f"New password of {admin.username}:")
    typer.echo(accounts.new_password(admin))
