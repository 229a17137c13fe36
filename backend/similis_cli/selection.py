"""Commands that choose trials and forecast their worth."""

from pathlib import Path
from typing import Annotated

import typer

from similis.selection.sizes import Strategy
from similis_cli.terminal import console, progress_bar

app = typer.Typer()


@app.command()
def select(
    model: Annotated[Path, typer.Argument(help="A model file from `similis fit`.")],
    count: Annotated[int, typer.Option(help="How many trials to choose.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    strategy: Annotated[Strategy, typer.Option(case_sensitive=False)] = "auto",
    references: Annotated[int, typer.Option(help="References a trial, 2 to 8.")] = 8,
    choose: Annotated[int | None, typer.Option(help="References ranked. Default: 2.")] = None,
    seed: int = 0,
) -> None:
    """Choose the next trials for a fitted model."""
    from similis.embedding.model import Model
    from similis.judgments.cells import escape_cell
    from similis.selection import api

    with progress_bar("Choosing trials") as progress:
        trials = api.select(
            Model.load(model),
            count,
            strategy,
            seed,
            references=references,
            choose=choose,
            progress=progress,
        )
    output.parent.mkdir(parents=True, exist_ok=True)
    trials.map(escape_cell).to_csv(output, index=False)
    console.print(f"Wrote {len(trials):,} trials to {output}.")
