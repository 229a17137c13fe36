"""Options that several plate commands share."""

from typing import Annotated

import typer

SeedOption = Annotated[int, typer.Option(min=0, max=2**63, help="The same seed, the same plates.")]
PairsOption = Annotated[
    list[str] | None,
    typer.Option(help="GROUND/FIGURE colours. Repeat for several.", show_default="the paper's 25"),
]
GeometryOption = Annotated[
    bool, typer.Option("--published-geometry", help="Cut wide strings off, as the paper does.")
]
