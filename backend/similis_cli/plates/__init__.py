"""The `similis plates` group."""

import typer

from similis_cli.plates import commands, readers, study

app = typer.Typer(
    help="Draw Ishihara-style plates, have models read them, and compare with people.",
    no_args_is_help=True,
)
app.add_typer(commands.app)
app.add_typer(readers.app)
app.add_typer(study.app)
