"""Users' text stays text when a spreadsheet opens one of our CSV files."""

import re

# Apostrophes already in front are covered too, so that no two texts are written alike.
_FORMULA = re.compile(r"'*\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@]")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula. `-12` is no formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def as_given(cell: str) -> str:
    """Undo `as_text`, when reading one of our own files back."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
