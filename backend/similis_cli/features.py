"""The command that computes image features, and how other commands come by features."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similis_cli.files import check_output
from similis_cli.terminal import console, progress_bar

if TYPE_CHECKING:
    from similis.features.table import Features
    from similis.stimuli.sources import Skipped

app = typer.Typer()


@app.command()
def features(
    images: Annotated[Path, typer.Argument(help="A folder or ZIP of images, or a list of texts.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .npz or .csv file to write.")],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="A Hugging Face vision model or its folder. Each further one adds its output.",
            show_default="DINOv2-small",
        ),
    ] = None,
    tables: Annotated[
        list[Path] | None,
        typer.Option("--add", help="Features of your own to add as a block; repeatable."),
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Only the network's output, at its own image size.")
    ] = False,
) -> None:
    """Compute features of images for a prior: a network's output, inner layers, and colours."""
    check_output(output, images, *(tables or []))
    table = gather_features(images, models or [], tables or [], "output" if plain else "prior")
    if output.suffix.lower() == ".csv":
        from similis.features.sources import write_features_csv

        write_features_csv(table, output)
    else:
        table.save(output)
    console.print(
        f"Wrote {table.values.shape[1]:,} features of {len(table.stimuli):,} stimuli to {output}."
    )
    if len(table.blocks) > 1:
        console.print(f"Their blocks are: {', '.join(name for name, _ in table.blocks)}.")


def gather_features(
    images: Path | None, models: Sequence[str], files: Sequence[Path], recipe: str = "prior"
) -> "Features":
    """The blocks of the images under the first model, then of further models and of files."""
    with progress_bar("Reading the features"):
        from similis.features.sources import read_features
        from similis.features.table import join_features
        from similis.stimuli.medium import MEDIA, medium_of

        networks = (
            dict.fromkeys(models or [MEDIA[medium_of(images)].feature_model]) if images else {}
        )
        given = {name: read_features(path) for name, path in by_name(files, [*networks]).items()}
    computed = {
        name: extract_folder(images, name, "output" if number else recipe)
        for number, name in enumerate(networks)
        if images
    }
    return join_features(computed | given)


def extract_folder(images: Path, model: str, recipe: str) -> "Features":
    """Features of a folder or ZIP, with a progress bar and the names of skipped files."""
    with progress_bar("Computing features") as progress:
        from similis.features.extraction import folder_features
        from similis.features.table import Recipe

        table, skipped = folder_features(images, model, progress, Recipe(recipe))
    for file in skipped:
        report_skipped(file)
    return table


def report_skipped(file: "Skipped") -> None:
    """Name a file that was left out, and why."""
    console.print(f"Skipped {file.name}: {file.reason}")


def by_name(paths: Sequence[Path], taken: Sequence[str]) -> dict[str, Path]:
    """Files by their bare names or, where two would share one, by their paths."""
    stems = [*taken, *(path.stem for path in paths)]
    return {
        path.stem if path.stem and stems.count(path.stem) == 1 else str(path): path
        for path in paths
    }
