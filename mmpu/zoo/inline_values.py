"""Numbers in prose that are computed from result files, so that text cannot disagree with the tables.

A `zoo.toml` text contains `{{ EXPRESSION }}`. A hand-written page contains `<!--{{ EXPRESSION }}-->VALUE<!--/-->`,
whose VALUE `mmpu zoo build` rewrites. `configs/README.md` lists the functions that an expression can call.
"""

import ast
import json
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from mmpu.errors import InputError
from mmpu.zoo.catalogue import Catalogue
from mmpu.zoo.results import Results, summarize_metric
from mmpu.zoo.tables import NOT_RUN

_TEMPLATE_FIELD = re.compile(r"\{\{(?!\$)(.+?)\}\}", re.DOTALL)
# The first two alternatives match code, which is left as it is.
_PAGE_FIELD = re.compile(r"```.*?```|`[^`\n]*`|(<!--\{\{([^\n]+?)\}\}-->)[^\n]*?<!--/-->", re.DOTALL)
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


class _MissingResultError(Exception):
    """An expression refers to a config that has no result."""


@dataclass(frozen=True)
class InlineValues:
    """Evaluates expressions against the results of a catalogue. Nothing is passed to `eval`."""

    catalogue: Catalogue
    results: Results

    def render_template(self, text: str, source: object) -> str:
        """Replace each `{{ EXPRESSION }}` in `text` with its value. `source` names the file in errors."""
        return _TEMPLATE_FIELD.sub(lambda match: self._format_expression(match[1], source), text)

    def refresh_page(self, text: str, source: object) -> str:
        """Recompute the value after each `<!--{{ EXPRESSION }}-->` in `text`. `source` names the file in errors."""

        def refresh(match: re.Match[str]) -> str:
            return f"{match[1]}{self._format_expression(match[2], source)}<!--/-->" if match[1] else match[0]

        return _PAGE_FIELD.sub(refresh, text)

    def _format_expression(self, expression: str, source: object) -> str:
        try:
            value = self._evaluate_node(ast.parse(f"({expression})", mode="eval").body)
        except _MissingResultError:
            return NOT_RUN
        except (SyntaxError, LookupError, TypeError, ValueError, OSError, ZeroDivisionError, InputError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{source}: cannot evaluate {expression.strip()}: {cause}") from error
        return f"{value:z.1f}" if isinstance(value, float) else str(value)

    def _evaluate_node(self, node: ast.expr) -> Any:
        functions: dict[str, Callable[..., Any]] = {
            "score": self._get_score,
            "read": self._read_value,
            "round": lambda value, decimals: f"{value:z,.{decimals}f}",
            "min": min,
            "max": max,
            "abs": abs,
        }
        match node:
            case ast.Constant(value):
                return value
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                return _OPERATORS[type(operation)](self._evaluate_node(left), self._evaluate_node(right))
            case ast.Call(ast.Name(name), arguments, []) if name in functions:
                return functions[name](*map(self._evaluate_node, arguments))
        raise ValueError(f"{ast.unparse(node)} is not supported; expected + - * / or {', '.join(functions)}")

    def _get_score(self, config: str, metric: str, seed: int | None = None) -> float:
        if config not in self.catalogue.experiments:
            raise ValueError(f"no table defines config={config!r}")
        runs = [run for run in self.results.get(config, []) if seed in (None, run["seed"])]
        if not runs:
            raise _MissingResultError
        if (summary := summarize_metric(runs, metric)) is None:
            raise ValueError(f"the results of {config} have no metric={metric!r}")
        return summary.mean

    def _read_value(self, path: str, *keys: str | int) -> Any:
        return reduce(operator.getitem, keys, json.loads((self.catalogue.root / path).read_bytes()))
