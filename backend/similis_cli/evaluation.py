"""Commands that score networks against people, and that hand data to other tools."""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import similis
from similis.errors import SimilisError
from similis.evaluation.rows import (
    EXPLANATION,
    INTERVALS,
    TITLES,
    Row,
    count_in_words,
    in_words,
    shown_measures,
    title_of,
)
from similis.files import whole_file
from similis_cli.embedding import Catalog, JudgmentsFile, ModelFile, Seed
from similis_cli.features import by_name, extract_folder
from similis_cli.terminal import check_output, console, print_columns, progress_bar

if TYPE_CHECKING:
    from similis.evaluation.api import Network

app = typer.Typer()

_BATCH = 20_000


class Tool(StrEnum):
    CBLEARN = "cblearn"
    PSIZ = "psiz"


class Layers(StrEnum):
    OUTPUT = "output"
    ALL = "all"


@app.command()
def evaluate(
    judgments: JudgmentsFile,
    features: Annotated[
        list[Path] | None,
        typer.Option(help="Features: .npz, CSV or thingsvision's folder; repeatable."),
    ] = None,
    matrices: Annotated[
        list[Path] | None,
        typer.Option("--matrix", help="A square table of dissimilarities; repeatable."),
    ] = None,
    networks: Annotated[
        list[str] | None,
        typer.Option("--network", help="A Hugging Face vision model or its folder; repeatable."),
    ] = None,
    images: Annotated[
        Path | None, typer.Option(help="The folder or ZIP of images that --network is shown.")
    ] = None,
    layers: Annotated[
        Layers, typer.Option(case_sensitive=False, help="What to score of each --network.")
    ] = Layers.OUTPUT,
    chart: Annotated[
        Path | None, typer.Option(help="Draw accuracy against depth, as PNG, SVG or PDF.")
    ] = None,
    reweight: Annotated[
        bool, typer.Option("--reweight", help="Also score weights learned on other images.")
    ] = False,
    embedding: Annotated[
        Path | None,
        typer.Option(help="A model fitted without features, instead of fitting one now."),
    ] = None,
    no_embedding: Annotated[
        bool, typer.Option("--no-embedding", help="Only triplet accuracy, which needs no fit.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with all detail.")] = False,
    catalog: Catalog = None,
    seed: Seed = 0,
) -> None:
    """Score networks' features against people's judgments."""
    features, matrices, networks = features or [], matrices or [], networks or []
    if not (features or matrices or networks):
        raise SimilisError(
            "Give --features FILE, --matrix FILE, or --network NAME with --images DIR."
        )
    if bool(networks) != bool(images):
        raise SimilisError("--network and --images go together.")
    if embedding and no_embedding:
        raise SimilisError("Give either --embedding or --no-embedding, not both.")
    if layers == Layers.ALL and not networks:
        raise SimilisError("--layers all needs --network NAME and --images DIR.")
    inputs = [*features, *matrices, *filter(None, [images, embedding])]
    for path in inputs:
        if not path.exists():
            raise SimilisError(f"There is no {path}.")
    if chart:
        if layers != Layers.ALL or chart.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise SimilisError("--chart needs --layers all, and a name in .png, .svg or .pdf.")
        check_output(chart, judgments, *inputs)
    from similis.evaluation.matrices import read_matrix

    named: dict[str, Network] = {
        name: partial(read_matrix, path) if path in matrices else path
        for name, path in by_name([*features, *matrices], networks).items()
    }
    if images:
        recipe = "layers" if layers == Layers.ALL else "output"
        named |= {name: partial(extract_folder, images, name, recipe) for name in networks}
    with progress_bar("Scoring") as progress:
        table = similis.read_judgments(judgments, catalog) if catalog else judgments
        rows = similis.evaluate(
            table, named, embedding or not no_embedding, seed, progress, reweight=reweight
        )
    if as_json:
        print(json.dumps(rows))
    else:
        _print_table(rows)
    if chart:
        from similis.evaluation.figure import layer_figure

        with whole_file(chart) as file:
            layer_figure(rows).savefig(file, format=chart.suffix[1:].lower())
        console.print(f"Wrote {chart}.")


@app.command()
def convert(
    judgments: JudgmentsFile,
    to: Annotated[Tool, typer.Option(case_sensitive=False, help="The tool that will load it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .npz file to write.")],
    catalog: Catalog = None,
) -> None:
    """Write judgments as triplets for cblearn or as arrays for PsiZ."""
    check_output(output, judgments, catalog)
    from similis.interchange.layouts import stream_layout
    from similis.judgments.reading import read_judgment_arrays

    with progress_bar("Reading"):
        arrays = read_judgment_arrays(judgments, catalog)
    batches = (arrays.subset(slice(at, at + _BATCH)) for at in range(0, len(arrays), _BATCH))
    write_pieces(output, stream_layout(to, arrays.stimuli, batches))


@app.command()
def coordinates(model: ModelFile) -> None:
    """Print each member's position of each stimulus as CSV."""
    from similis.embedding.model import load
    from similis.interchange.coordinates import coordinates_csv

    sys.stdout.buffer.writelines(coordinates_csv(load(model)))


def write_pieces(output: Path, pieces: Iterable[bytes]) -> None:
    """Write a file whole or not at all, so that half an export never passes for all of it."""
    with progress_bar("Writing"), whole_file(output) as file:
        file.writelines(pieces)
    console.print(f"Wrote {output}.")


def _print_table(rows: list[Row]) -> None:
    first, shown = rows[0], shown_measures(rows[0])
    leaders = {row["distance"]: row["name"] for row in reversed(rows)}
    lines = [["Network", "Distance", *(TITLES[name] for name in shown), "Against the leader"]]
    for row in rows:
        behind = row["differences"].get(leaders[row["distance"]])
        gap = " ".join(in_words(behind, "triplet_accuracy", signed=True)) if behind else ""
        cells = (" ".join(in_words(row, name)) for name in shown)
        lines.append([title_of(row), row["distance"], *cells, gap])
    lines.append(["Judgments", "", *(count_in_words(first, name) for name in shown), ""])
    if reference := first["embedding"]:
        cells = (" ".join(in_words(reference, name)) for name in shown)
        lines.append(["Ceiling", "", *cells, ""])
        lines.append(["Judgments held out", "", *(count_in_words(reference, n) for n in shown), ""])
    print_columns(lines)
    print(f"Chance is {first['chance']:.1%}. {EXPLANATION if reference else INTERVALS}")
