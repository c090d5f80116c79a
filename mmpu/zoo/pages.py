"""The Markdown pages of the zoo: one per study, and the front page."""

from fnmatch import fnmatchcase
from pathlib import Path

from mmpu.zoo.catalogue import Catalogue, Study, Table
from mmpu.zoo.figures import build_figures
from mmpu.zoo.inline_values import InlineValues
from mmpu.zoo.manifest import MANIFEST_NAME, Leaderboard
from mmpu.zoo.results import Results, summarize_metric
from mmpu.zoo.tables import escape_markdown, format_link, format_markdown, format_markdown_grid, format_score

NOTICE = "Written by `mmpu zoo build` from zoo.toml and the results."
FRONT_PAGE = "docs/model_zoo.md"


def get_figure_directory(catalogue: Catalogue) -> Path:
    """Return the directory of the catalogue's plots."""
    return catalogue.root / ("docs/figures/zoo" if catalogue.is_builtin else "figures")


def _join_blocks(*blocks: str) -> str:
    return "\n\n".join([f"<!-- {NOTICE} -->", *filter(None, blocks)]) + "\n"


def _format_table_caption(study: Study, table: Table) -> str:
    source = f", after {', '.join(table.covers)} of {study.paper.citation}" if table.covers and study.paper else ""
    return f"Table `{table.name}`{source}."


def _format_unrun_configs(study: Study, results: Results) -> str:
    blocks, unrun_names = [], set()
    for table in study.tables:
        if rows := [row for row in table.rows if row.experiment.name not in results]:
            unrun_names |= {row.experiment.name for row in rows}
            labels = (", ".join(map(str, row.labels.values())) for row in rows)
            links = (
                format_link(text, row.experiment.path, study.directory) for text, row in zip(labels, rows, strict=True)
            )
            heading = f"**{escape_markdown(table.title)}.** {_format_table_caption(study, table)}"
            blocks.append(f"{heading} By {escape_markdown(', '.join(rows[0].labels))}: {' · '.join(links)}")
    if not blocks:
        return ""
    count = len(unrun_names)
    opening = f"<details markdown>\n<summary>{count} config{'s have' if count > 1 else ' has'} no result</summary>"
    return "\n\n".join(["## Not run", opening, *blocks, "</details>"])


def format_study_page(catalogue: Catalogue, study: Study, results: Results) -> str:
    """Return the study's `README.md`: its prose, its measured tables and plots, and its unrun configs."""

    def render(text: str) -> str:
        return InlineValues(catalogue, results).render_template(text, study.directory / MANIFEST_NAME)

    blocks = [f"# {study.title}", render(study.question)]
    if catalogue.is_builtin:
        front_page = format_link("model zoo", catalogue.root / FRONT_PAGE, study.directory)
        blocks.append(f"The {front_page} page defines the columns and recipes, and shows how to reproduce a row.")
    if study.reported:
        source = f"{study.paper.citation}, *{study.paper.title}*" if study.paper else "the source"
        blocks += ["## Published result", f"From {source}:", study.reported]
    if study.verdict or study.claims:
        claims = ([escape_markdown(claim.text), claim.outcome] for claim in study.claims)
        grid = format_markdown_grid(["Claim", "Outcome"], claims) if study.claims else ""
        blocks += ["## Measured result", grid, render(study.verdict)]
    for table in study.tables:
        if grid := format_markdown(table, results, study.directory):
            blocks += [f"## {table.title}", _format_table_caption(study, table), grid]
            for name, figure in build_figures(table, results).items():
                blocks.append("!" + format_link(figure.title, get_figure_directory(catalogue) / name, study.directory))
    return _join_blocks(*blocks, _format_unrun_configs(study, results))


def _format_leaderboard_row(catalogue: Catalogue, board: Leaderboard, results: Results) -> list[str] | None:
    def format_entry(name: str) -> str:
        page = catalogue.experiments[name].path.with_name("README.md")
        link = format_link(name, page, (catalogue.root / FRONT_PAGE).parent)
        return f"**{format_score(results[name], board.metric)}** {link}"

    scores = {
        name: summary.mean
        for name in catalogue.experiments
        if any(fnmatchcase(name, pattern) for pattern in board.configs)
        and (summary := summarize_metric(results.get(name, []), board.metric))
    }
    if not scores or board.baseline not in results:
        return None
    return [board.task, board.metric, format_entry(max(scores, key=scores.__getitem__)), format_entry(board.baseline)]


def format_front_page(catalogue: Catalogue, results: Results) -> str:
    """Return `docs/model_zoo.md`: the best results, each study's question, and each paper's claims."""

    def link_study(study: Study) -> str:
        return format_link(study.title, study.directory / "README.md", (catalogue.root / FRONT_PAGE).parent)

    def describe_study(study: Study) -> list[str]:
        names = {row.experiment.name for table in study.tables for row in table.rows}
        first_question = "".join(study.question.partition("?")[:2])
        return [link_study(study), " ".join(first_question.split()), f"{len(names & results.keys())} of {len(names)}"]

    shared = catalogue.shared
    best_rows = filter(None, (_format_leaderboard_row(catalogue, board, results) for board in shared.leaderboard))
    blocks = [shared.introduction.strip(), "## Best results"]
    blocks += [format_markdown_grid(["Task", "Metric", "Best config", "Baseline"], best_rows), "## Studies"]
    studies = sorted(catalogue.studies, key=lambda study: study.paper is not None)
    blocks.append(format_markdown_grid(["Study", "Question", "Configs run"], map(describe_study, studies)))
    for paper in shared.paper.values():
        claims = [
            [escape_markdown(claim.text), claim.outcome, link_study(study)]
            for study in catalogue.studies
            for claim in (study.claims if study.paper is paper else [])
        ]
        blocks += [f"## Claims of {paper.citation}", f"*{paper.title}*"]
        blocks.append(format_markdown_grid(["Claim", "Outcome", "Study"], claims))
    entries = "\n\n".join(paper.bibtex.strip() for paper in shared.paper.values())
    return _join_blocks(*blocks, shared.guide.strip(), f"```bibtex\n{entries}\n```")
