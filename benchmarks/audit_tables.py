"""Write the tables of `docs/audit.md` from the results that `audit.py` stored."""

import json
import re
from pathlib import Path
from typing import Any

Case = dict[str, Any]

RESULTS, PAGE = Path(__file__).with_name("results") / "audit.json", Path(__file__).parents[1] / "docs/audit.md"
TRAINING, HELD_OUT = "training", "held out"

_DATA_NAMES = {"voc": "VOC", "floorplans": "Floor plans", "bccd": "BCCD"}
_METHOD_NAMES = {"pn-nonempty": "ordinary"}
_PROTOCOL_NAMES = {"boxes": "{rho}%", "small": "{rho}%, by size", "merged": "merged halves"}
_RANKING_NAMES = {
    "cleanlab default": "cleanlab, default",
    "cleanlab best": "cleanlab, best",
    "detector's score": "Score alone",
    "mmpu": "mmpu",
}


def get_case_key(case: Case) -> tuple:
    """Return what identifies a case, which also orders the tables' rows."""
    columns = case["data"], case.get("protocol", "boxes"), case["rho"], case.get("recipe", "lite"), case["model"]
    return case["images"] != TRAINING, *columns


def _format_table(header: list[str], rows: list[tuple[Case, list[str]]]) -> str:
    if not rows:
        return "Not run yet."
    header = ["Images", "Data", "Withheld in training", "Model", *header]
    lines = [header, ["---"] * len(header)]
    for case, cells in rows:
        _, data, protocol, rho, recipe, method = get_case_key(case)
        model = f"{recipe}, {_METHOD_NAMES.get(method, method)}"
        lines.append([case["images"], _DATA_NAMES[data], _PROTOCOL_NAMES[protocol].format(rho=rho), model, *cells])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_ranking(case: Case) -> list[str]:
    rankings = (case["rankings"].get(name) for name in _RANKING_NAMES)
    cells = ["{found:,} ({AP:.1f})".format(**scores) if scores else "not run" for scores in rankings]
    return [f"{case['withheld']:,}", *cells, "{kept:.0f} / {withheld:.0f}".format(**case["detected"])]


def _format_precision(added: int, expected: float, correct: int) -> list[str]:
    return [f"{added:,}", *(f"{count / added:.0%}" if added else "" for count in (expected, correct))]


def render_page() -> str:
    """Return the page with the text between each `<!-- NAME -->` and `<!-- end -->` regenerated."""
    cases = sorted(json.loads(RESULTS.read_bytes())["cases"], key=get_case_key)
    bounds_format = "{true:.0f}|{estimate:.0f}|{low:.0f} to {high:.0f}|{covering} of {intervals}"
    blocks = {
        "ranking": _format_table(
            ["Boxes", *_RANKING_NAMES.values(), "Detected"],
            [(case, _format_ranking(case)) for case in cases if "rankings" in case],
        ),
        "precision": _format_table(
            ["Added", "Expected precision", "Measured"],
            [(case, _format_precision(**case["precision"])) for case in cases if "precision" in case],
        ),
        "bounds": _format_table(
            ["Withheld", "True rate", "Estimate", "Bounds", "Hold the true rate"],
            [
                (case, [description, *bounds_format.format(**scores).split("|")])
                for case in cases
                for description, scores in case.get("bounds", {}).items()
            ],
        ),
    }
    return re.sub(
        r"<!-- (\w+) -->.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n\n{blocks[match[1]]}\n\n<!-- end -->",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
