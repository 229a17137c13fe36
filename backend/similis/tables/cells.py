"""Keeps users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

# Text that already starts with apostrophes gains one too, or unescaping could not tell them apart.
# Leading space can hide a formula, and would otherwise be trimmed when the file is read.
_FORMULA = re.compile(r"'*[=+\-@\s]")


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. Not for numeric columns."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(cell: str) -> str:
    """Undo `escape_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
