"""Commands that recruit and pay participants."""

import typer

app = typer.Typer()
