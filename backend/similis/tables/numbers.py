"""Numbers as people write them: with either decimal mark, and with or without grouped digits."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from similis.errors import SimilisError

_FORM = r"[+-]?(?=\D?\d)([1-9]\d{{0,2}}([{0} '\u2019]\d{{3}})+|\d*)([{1}]\d*)?([eE][+-]?\d+)?"
_FORMS = {".": re.compile(_FORM.format(",", ".")), ",": re.compile(_FORM.format(".", ","))}


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(form.fullmatch(_plain(cell)) for form in _FORMS.values())


def decimal_mark(cells: Iterable[str], separator: str, file: object) -> str:
    """Whichever mark suits more of a file's cells, or else the one that goes with its separator."""
    plain = list(map(_plain, cells))
    point, comma = ({cell for cell in plain if form.fullmatch(cell)} for form in _FORMS.values())
    if len(point) != len(comma):
        return "." if len(point) > len(comma) else ","
    for cell in sorted(point & comma):
        if "," in cell and separator == ";":
            return ","
        if ("," in cell and separator != ",") or ("." in cell and separator == ";"):
            raise SimilisError(
                f"{file}: the mark in {cell} may stand for decimals or thousands. "
                "Write the numbers without it, or save the table as .xlsx."
            )
    return "."


def as_numbers(column: pd.Series, mark: str) -> pd.Series:
    """A column of text as floats, with NaN for a cell that is no number under the decimal mark."""
    codes, cells = pd.factorize(column)
    numbers = [
        float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(",", "."))
        if _FORMS[mark].fullmatch(cell)
        else np.nan
        for cell in map(_plain, cells)
    ]
    return pd.Series(np.array([*numbers, np.nan])[codes], column.index, name=column.name)


def _plain(cell: str) -> str:
    """Full-width digits, no-break spaces and the typographic minus as their plain forms."""
    return unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
