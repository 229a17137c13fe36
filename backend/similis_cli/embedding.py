"""Commands that fit, score and read out embeddings."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similis.errors import SimilisError
from similis_cli.terminal import console, progress_bar

if TYPE_CHECKING:
    from similis.features.table import Features

app = typer.Typer()

_ROWS_A_BATCH = 20_000

JudgmentsFile = Annotated[
    Path, typer.Argument(help="A CSV file, PsiZ's obs.hdf5, or a psiz-datasets folder or ZIP.")
]
ModelFile = Annotated[Path, typer.Argument(help="A model that `similis fit` wrote.")]
Catalog = Annotated[
    Path | None, typer.Option(help="PsiZ's catalog.hdf5 or stimuli.txt, if it lies elsewhere.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


@app.command()
def fit(
    judgments: JudgmentsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write the model.")],
    dimensions: Annotated[
        int | None, typer.Option(min=1, help="Chosen by held-out loss if not given.")
    ] = None,
    members: Annotated[int, typer.Option(min=1, help="Embeddings in the ensemble.")] = 3,
    images: Annotated[
        Path | None, typer.Option(help="A folder or ZIP whose DINOv2 features shape the prior.")
    ] = None,
    features: Annotated[
        Path | None, typer.Option(help="Features (.npz or CSV) that shape the prior.")
    ] = None,
    previous: Annotated[Path | None, typer.Option(help="An earlier model to resume.")] = None,
    catalog: Catalog = None,
    seed: Seed = 0,
) -> None:
    """Fit an ensemble of embeddings to similarity judgments."""
    if images and features:
        raise SimilisError("Give either --images or --features, not both.")
    check_output(output, judgments, features, catalog)
    with progress_bar("Reading"):
        from similis.embedding import api
        from similis.features.reading import read_features
        from similis.judgments.reading import read_judgment_arrays

        arrays = read_judgment_arrays(judgments, catalog)
        table = read_features(features) if features else None
    if ignored := len(arrays) - len(arrays.usable()):
        console.print(f"Leaving out {ignored:,} catch trials and judgments of weight 0.")
    if images:
        table = extract_folder(images)
    if table is not None and (lacking := (table.rows_of(arrays.stimuli) < 0).nonzero()[0]).size:
        name = arrays.stimuli[lacking[0]]
        console.print(f"{lacking.size:,} stimuli have no features, such as {name}.")
    with progress_bar("Fitting") as progress:
        model = api.fit(arrays, dimensions, members, table, previous, seed, progress)
    model.save(output)
    console.print(
        f"Fitted {len(model.stimuli):,} stimuli in {model.dimensions} dimensions to "
        f"{model.cutoff - ignored:,} judgments, and wrote {output}."
    )
    if table is not None and not any(record.feature_gain for record in model.records):
        console.print("The features do not predict these judgments, so they were set aside.")
    if losses := [f"{loss:.3f}" for loss in model.heldout_loss if loss is not None]:
        console.print(f"Held-out loss of each member: {', '.join(losses)} nats a trial.")


@app.command()
def score(
    model: ModelFile,
    judgments: JudgmentsFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    catalog: Catalog = None,
    seed: Seed = 0,
) -> None:
    """Measure how well a model predicts judgments."""
    with progress_bar("Scoring"):
        from similis.embedding.model import load
        from similis.embedding.scoring import score_model
        from similis.judgments.reading import read_judgment_arrays

        result = score_model(load(model), read_judgment_arrays(judgments, catalog), seed)
    if as_json:
        print(json.dumps(result))
    else:
        print(f"Judgments:        {result['judgments']:,}")
        print(f"Log loss:         {result['log_loss']:.3f} nats a trial")
        print(f"Triplet accuracy: {result['triplet_accuracy']:.1%}")


@app.command()
def features(
    images: Annotated[Path, typer.Argument(help="A folder or ZIP of images.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .npz or .csv file to write.")],
    model: Annotated[
        str | None,
        typer.Option(help="A Hugging Face vision model or local folder, instead of DINOv2-small."),
    ] = None,
) -> None:
    """Compute the features of images with a pretrained vision model."""
    check_output(output, images)
    table = extract_folder(images, model)
    if output.suffix.lower() == ".csv":
        from similis.features.reading import write_features_csv

        write_features_csv(table, output)
    else:
        table.save(output)
    console.print(
        f"Wrote {table.values.shape[1]} features of {len(table.stimuli):,} images to {output}."
    )


@app.command()
def neighbours(
    model: ModelFile,
    stimuli: Annotated[
        list[str] | None, typer.Argument(help="Whose neighbours; everyone's if none is named.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="Neighbours of each stimulus.")] = 10,
    level: Annotated[float, typer.Option(help="Mass of the credible intervals.")] = 0.9,
    seed: Seed = 0,
) -> None:
    """Print the most similar stimuli as CSV, with credible intervals."""
    with progress_bar("Finding neighbours") as progress:
        from similis.embedding.model import load
        from similis.embedding.neighbours import neighbours as find
        from similis.interchange.formats import Table, write_csv

        table = find(load(model), stimuli or None, count, level, seed, progress)
    kinds = {"stimulus": str, "neighbour": str, "rank": int}
    numbers = table.columns.drop(list(kinds))
    batches = (
        {name: rows[name].tolist() for name in kinds}
        | {name: [f"{value:.5g}" for value in rows[name].tolist()] for name in numbers}
        for _, rows in table.groupby(table.index // _ROWS_A_BATCH)
    )
    sys.stdout.buffer.writelines(write_csv(Table(kinds | dict.fromkeys(numbers, float), batches)))


def extract_folder(images: Path, model: str | None = None) -> "Features":
    """Features of a folder or ZIP, with a progress bar and the names of skipped files."""
    with progress_bar("Computing features") as progress:
        from similis.features.extraction import folder_features
        from similis.features.table import DEFAULT_MODEL

        table, skipped = folder_features(images, model or DEFAULT_MODEL, progress)
    for file in skipped:
        console.print(f"Skipped {file.name}: {file.reason}")
    return table


def check_output(output: Path, *inputs: Path | None) -> None:
    """Fail before the long work, not after it."""
    if output.is_dir():
        raise SimilisError(f"{output} is a folder. Give the name of a file to write.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise SimilisError(f"{output} is an input of this command. Write to another file.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise SimilisError(f"Cannot write to {folder}.")
