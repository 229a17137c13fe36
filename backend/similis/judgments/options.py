"""What a user can say about a file of judgments. The web process checks these without pandas."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from similis.errors import SimilisError
from similis.judgments.columns import CHOICES, ODD_NEEDS, REFERENCES, column_name

BARE_LAYOUTS = {
    "triplets": "anchor, near, far, as in cblearn",
    "odd-one-out": "pair, pair, odd one, as in SPoSE and VICE",
    "things": "three items, the odd one's position from 1, participant",
}
"""What columns without a header can mean."""

BARE_CHOICES = "; ".join(f"{name} ({meaning})" for name, meaning in BARE_LAYOUTS.items())
LAYOUT_NAMES = (*BARE_LAYOUTS, "salmon", "next", "triplettools")

ROLES = {
    "Ranked": ("query", *REFERENCES, *CHOICES[:4]),
    "Triplet, nearer one first": ("anchor", "positive", "negative"),
    "Odd one out": ODD_NEEDS,
    "Other": ("participant", "session", "rt_ms", "rt_s", "weight"),
}
"""What a form offers to call a column."""

# A heading may hold a comma itself.
_BETWEEN_COLUMNS = re.compile(r",(?=[^,=]*=|\s*$)")
_TOOLS = {"cblearn": "triplets", "vice": "odd-one-out", "spose": "odd-one-out"}


class UnknownLayout(SimilisError):
    """A table that needs `columns` or `layout`. `rows` are its first, with any header."""

    def __init__(self, cause: str, advice: str = "", rows: Sequence[list[str]] = ()) -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause, self.rows = cause, list(rows)


@dataclass(frozen=True)
class Options:
    """The `columns`, `layout` and `names` of `read_judgments`."""

    columns: Mapping[str, str] = field(default_factory=dict)
    layout: str | None = None
    names: Path | None = None


def checked_options(
    columns: Mapping[str, str] | Sequence[str] | None = None,
    layout: str | None = None,
    names: str | os.PathLike[str] | None = None,
) -> Options:
    """Options from what a user typed. `columns` may be text: `query=Target,choice_1=Answer`."""
    if columns is not None and not isinstance(columns, Mapping):
        texts = [columns] if isinstance(columns, str) else list(map(str, columns))
        parts = (part for text in texts for part in _BETWEEN_COLUMNS.split(text))
        pairs = [part.partition("=") for part in parts if part.strip()]
        for name, _, heading in pairs:
            if not (name.strip() and heading.strip()):
                raise SimilisError(
                    f"Write a column as NAME=HEADING, as in query=Target, not {name!r}."
                )
        columns = {name.strip(): heading.strip() for name, _, heading in pairs}
        if len(columns) < len(pairs):
            raise SimilisError("Two columns were given the same name. Give each its own.")
    if layout:
        layout = str(layout).strip().casefold().replace("_", "-").replace(" ", "-")
        if (layout := _TOOLS.get(layout, layout)) not in LAYOUT_NAMES:
            raise SimilisError(f"The layouts are {', '.join(LAYOUT_NAMES)}, and not {layout}.")
    mapping = {column_name(name): str(heading) for name, heading in (columns or {}).items()}
    return Options(mapping, layout or None, Path(names) if names else None)
