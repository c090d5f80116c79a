"""Build the manual as a site with search: `make docs`.

The pages are copied with their relative paths, so the same links work in the repository and on the site. The Python
API reference is generated from the docstrings, and the command reference from `--help`.
"""

import argparse
import importlib
import pkgutil
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

import mmpu.cli
from mmpu.zoo.catalogue import read_catalogue

ROOT = Path(__file__).resolve().parents[1]
BUILD_DIRECTORY = ROOT / "work_dirs/site"
COPIED_PATTERNS = (
    *("*.md", "LICENSE", "CITATION.cff", "docs/*.md", "docs/figures/**/*.*"),
    *("configs/**/*.md", "configs/**/*.py", "configs/**/*.toml", "results/*.json"),
    *("benchmarks/*.py", "benchmarks/results/*.json"),
)
# A page of docs/ that is not named here goes to the end of the first section.
SECTIONS = {
    "Guide": "install own_data formats audit review complete tiling deployment datasets",
    "Methods": "base_detector pu_plus method proposals",
    "Measurements": "model_zoo performance scale",
    "Reference": "glossary reference metrics architecture",
}
API_MODULES = (
    *("mmpu.apis", "mmpu.inference", "mmpu.annotations", "mmpu.annotations.sources", "mmpu.scoring"),
    *("mmpu.scoring.similarity", "mmpu.scoring.open_world", "mmpu.datasets", "mmpu.models", "mmpu.evaluation"),
    *("mmpu.engine", "mmpu.errors"),
)


def copy_pages(source_directory: Path) -> None:
    """Copy the pages, and the files that they link to."""
    for path in (path for pattern in COPIED_PATTERNS for path in ROOT.glob(pattern)):
        (target := source_directory / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def format_help_sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    """Yield a Markdown section for the parser, and for each of its subcommands."""
    yield f"## {parser.prog}\n\n```text\n{parser.format_help()}```\n"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from format_help_sections(subparser)


def write_reference_pages(source_directory: Path) -> list[dict[str, str]]:
    """Write the generated pages, and return their navigation entries."""
    sections = ["# Command line\n"]
    for name in sorted(module.name for module in pkgutil.iter_modules(mmpu.cli.__path__) if not module.ispkg):
        command = importlib.import_module(f"mmpu.cli.{name}")
        parser = argparse.ArgumentParser(f"mmpu {name}", description=command.__doc__, color=False)
        command.add_arguments(parser)
        sections += format_help_sections(parser)
    pages = {"Command line": "\n".join(sections)} | {name: f"# {name}\n\n::: {name}\n" for name in API_MODULES}
    paths = {title: f"api/{title.lower().replace(' ', '_')}.md" for title in pages}
    (source_directory / "api").mkdir()
    for title, text in pages.items():
        (source_directory / paths[title]).write_text(text, encoding="utf-8")
    return [{title: path} for title, path in paths.items()]


def build_navigation(reference_entries: list[dict[str, str]]) -> list[dict]:
    """Return the site's navigation, which lists every page."""

    def create_entry(path: Path) -> dict[str, str]:
        heading = re.search(r"^# (.+)$", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {heading[1].replace("`", "") if heading else path.stem: path.relative_to(ROOT).as_posix()}

    pages = {path.stem: path for path in sorted(ROOT.glob("docs/*.md"))}
    sections: dict[str, list] = {
        title: [create_entry(pages.pop(name)) for name in names.split() if name in pages]
        for title, names in SECTIONS.items()
    }
    sections["Guide"] += map(create_entry, pages.values())
    studies = [create_entry(study.directory / "README.md") for study in read_catalogue().studies]
    sections["Measurements"][1:1] = [create_entry(ROOT / "configs/README.md"), {"Studies": studies}]
    sections["Reference"] += [create_entry(path) for path in ROOT.glob("*.md") if path.name != "README.md"]
    return [{"Home": "README.md"}, *({title: items} for title, items in sections.items()), {"API": reference_entries}]


def main() -> int:
    """Build the site. A warning, such as that of a broken link, fails the build."""
    shutil.rmtree(BUILD_DIRECTORY, ignore_errors=True)
    copy_pages(BUILD_DIRECTORY / "source")
    handler_options = {"docstring_style": "google", "show_source": False, "merge_init_into_class": True}
    handler_options |= {"separate_signature": True, "show_signature_annotations": True, "show_root_toc_entry": False}
    config = {
        "site_name": "mmpu",
        "docs_dir": "source",
        "site_dir": "html",
        "nav": build_navigation(write_reference_pages(BUILD_DIRECTORY / "source")),
        "theme": {"font": False, "features": ["navigation.tabs", "content.code.copy", "search.highlight"]},
        "markdown_extensions": ["tables", "md_in_html", "pymdownx.superfences", {"toc": {"permalink": True}}],
        "plugins": [
            "search",
            {"mkdocstrings": {"handlers": {"python": {"paths": [str(ROOT)], "options": handler_options}}}},
        ],
    }
    (BUILD_DIRECTORY / "mkdocs.yml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    if (status := subprocess.run(command, cwd=BUILD_DIRECTORY, check=False).returncode) == 0:
        print(f"To read the site: python -m http.server --bind 127.0.0.1 --directory {BUILD_DIRECTORY / 'html'}")
    return status


if __name__ == "__main__":
    sys.exit(main())
