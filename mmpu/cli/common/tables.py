"""Text tables for the terminal."""

from collections.abc import Iterable, Sequence

from mmpu.cli.common.data_args import escape_control_characters
from mmpu.utils.text_table import format_table


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] | None = None) -> None:
    """Print `rows` as a table, with control characters escaped. Prints nothing if there are no rows."""
    if cells := [[escape_control_characters(cell) for cell in row] for row in ([header, *rows] if header else rows)]:
        print(format_table(cells))
