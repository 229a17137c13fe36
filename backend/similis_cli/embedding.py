"""Commands that fit and score embeddings."""

import typer

app = typer.Typer()
