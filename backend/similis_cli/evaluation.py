"""Commands that score networks against people."""

import typer

app = typer.Typer()
