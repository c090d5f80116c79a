"""Plain-text tables for logs and terminals."""

import io
from collections.abc import Sequence

lazy from rich.console import Console
lazy from rich.table import Column, Table

_UNLIMITED_WIDTH = 10_000  # rich would truncate cells to fit the terminal


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` with the first column aligned left and the others right. Cells are never read as markup."""
    table = Table(Column(), *(Column(justify="right") for _ in rows[0][1:]), box=None, show_header=False)
    for row in rows:
        table.add_row(*row)
    output = io.StringIO()
    Console(file=output, width=_UNLIMITED_WIDTH, markup=False, emoji=False, highlight=False, force_jupyter=False).print(
        table
    )
    return output.getvalue().rstrip("\n")
