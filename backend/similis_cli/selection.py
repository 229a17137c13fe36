"""Commands that choose trials and forecast their worth."""

import json
from pathlib import Path
from typing import Annotated

import typer

from similis.errors import SimilisError
from similis.forecast.cost import HOURLY_PAY, SESSION_MINUTES, cost_of
from similis.selection.sizes import STRATEGIES, Strategy, usual_choose
from similis_cli.files import check_output
from similis_cli.terminal import console, progress_bar

app = typer.Typer()

References = Annotated[int, typer.Option(help="References a trial, 2 to 8.")]
Choose = Annotated[int | None, typer.Option(help="References ranked. Default: 2, or 1 of 2.")]


@app.command()
def select(
    model: Annotated[Path, typer.Argument(help="A model file from `similis fit`.")],
    count: Annotated[int, typer.Option(help="How many trials to choose.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    strategy: Annotated[Strategy, typer.Option(case_sensitive=False)] = "auto",
    references: References = 8,
    choose: Choose = None,
    seed: int = 0,
) -> None:
    """Choose the next trials for a fitted model."""
    check_output(output, model)
    with progress_bar("Choosing trials") as progress:
        from similis.embedding.model import Model
        from similis.selection import api
        from similis.tables.cells import escape_cell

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


@app.command()
def simulate(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder for curves.csv and curves.png.")
    ] = Path("simulation"),
    truth: Annotated[
        Path | None,
        typer.Option(help="A model file, or a CSV of names and coordinates. Default: made up."),
    ] = None,
    images: Annotated[
        int | None, typer.Option(help="How many images. Default: all of --truth, or 100.")
    ] = None,
    dimensions: Annotated[int, typer.Option(help="Of a made-up truth.")] = 3,
    judgments: Annotated[int | None, typer.Option(help="In all. Default: 24 an image.")] = None,
    rounds: int = 8,
    strategy: Annotated[
        list[str] | None, typer.Option(help="auto, paper or random; repeat it. Default: all.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Studies for each strategy.")] = 3,
    clickers: Annotated[float, typer.Option(help="Share of sessions that click at random.")] = 0.0,
    sensitivity_spread: Annotated[
        float, typer.Option(help="The sd of sessions' log sensitivities.")
    ] = 0.25,
    fit_dimensions: Annotated[
        int | None, typer.Option(help="Default: the truth's. 0 lets each fit choose.")
    ] = None,
    members: int = 3,
    staleness: Annotated[int, typer.Option(help="Age in rounds of the model that chooses.")] = 0,
    references: References = 8,
    choose: Choose = None,
) -> None:
    """Compare strategies on a known embedding with simulated participants."""
    with progress_bar("Loading"):
        from similis.simulation.curves import learning_curves, round_totals
        from similis.simulation.figure import curves_figure
        from similis.simulation.study import Conditions
        from similis.simulation.truth import invent_truth, read_truth

    if truth is None:
        points = invent_truth(100 if images is None else images, dimensions)
    else:
        points = read_truth(truth, images)
    totals = round_totals(24 * len(points) if judgments is None else judgments, rounds)
    conditions = Conditions(
        sensitivity_spread=sensitivity_spread,
        clickers=clickers,
        dimensions=fit_dimensions,
        members=members,
        staleness=staleness,
        references=references,
        choose=usual_choose(references) if choose is None else choose,
    )
    strategies = list(dict.fromkeys(name.lower() for name in strategy or STRATEGIES))
    output.mkdir(parents=True, exist_ok=True)
    with progress_bar("Simulating") as progress:
        curves = learning_curves(points, totals, strategies, range(seeds), conditions, progress)
    curves.to_csv(output / "curves.csv", index=False, float_format="%.4f")
    title = f"{len(points):,} images in {points.shape[1]} dimensions"
    curves_figure({title: curves}).savefig(output / "curves.png")
    last = curves[curves["judgments"] == totals[-1]].drop(columns=["seed", "judgments"])
    print(f"Simulation of {title}, after {totals[-1]:,} judgments:")
    print(
        last.groupby("strategy")
        .mean()
        .reset_index()
        .to_string(index=False, float_format="{:.3f}".format)
    )
    console.print(f"Wrote curves.csv and curves.png to {output}.")


@app.command()
def plan(
    images: Annotated[
        int | None, typer.Option(help="How many images, for a rough figure before any data.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A model from `similis fit`, to forecast from its data.")
    ] = None,
    target: Annotated[
        float, typer.Option(help="Quality wanted: correlation with the true similarities.")
    ] = 0.9,
    dimensions: Annotated[
        int, typer.Option(help="With --images: the ways in which they are thought to differ.")
    ] = 6,
    strategy: Annotated[Strategy, typer.Option(case_sensitive=False)] = "auto",
    hourly_pay: Annotated[float, typer.Option(help="Dollars an hour.")] = HOURLY_PAY,
    session_minutes: Annotated[float, typer.Option(help="For 50 trials.")] = SESSION_MINUTES,
    fee: Annotated[float, typer.Option(help="The recruiter's share on top, as 0.33.")] = 0.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Estimate the judgments, minutes and dollars that a target quality takes."""
    from similis.forecast.outlook import judgments_needed

    now = None
    if model is not None and images is None:
        with progress_bar("Forecasting"):
            from similis.embedding.model import Model
            from similis.forecast.estimate import make_forecast

            forecast = make_forecast(Model.load(model), strategy=strategy)
        now, needed = forecast["now"], judgments_needed(forecast, target)
    elif images is not None and model is None:
        from similis.forecast.rough import rough_judgments

        needed = rough_judgments(images, dimensions, target, strategy)
    else:
        raise SimilisError("Give either --images, before any data, or --model.")
    rates = {"session_minutes": session_minutes, "hourly_pay": hourly_pay, "fee": fee}
    rows = {
        name: {"judgments": count, **cost_of(count, **rates)._asdict()}
        for name, count in needed._asdict().items()
    }
    if as_json:
        print(json.dumps({"target": target, "now": now, **rows}))
        return
    if now:
        print(
            f"Quality from {now['judgments']:,} judgments: {now['quality']:.2f} "
            f"({now['low']:.2f} to {now['high']:.2f})"
        )
    print(f"{'More needed' if now else 'Roughly needed'} for a quality of {target:g}:")
    for unit in rows["expected"]:
        expected, low, high = (f"{row[unit]:,.0f}" for row in rows.values())
        print(f"  {expected:>11} {unit:<9} ({low} to {high})")
