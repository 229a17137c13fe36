"""Commands that choose trials and forecast their worth."""

import typer

app = typer.Typer()
