"""Commands for Ishihara-style plates."""

import typer

app = typer.Typer()
