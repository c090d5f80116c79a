"""The `mmpu` command. A command is a module with `add_arguments` and `run`; none imports torch until it runs."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from types import ModuleType

from mmpu.errors import InputError
from mmpu.version import __version__

# The order of `mmpu --help`. Commands that are not named here follow alphabetically.
_HELP_ORDER = (
    "init",
    "train",
    "test",
    "predict",
    "export",
    "audit",
    "apply",
    "complete",
    "compare",
    "convert",
    "merge",
)


def _discover_commands() -> dict[str, ModuleType]:
    """Import every module of this package as a command. Subpackages hold shared code."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg)
    names.sort(key=lambda name: _HELP_ORDER.index(name) if name in _HELP_ORDER else len(_HELP_ORDER))
    return {name: importlib.import_module(f"{__name__}.{name}") for name in names}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, and return its exit status: 2 for an `InputError`."""
    parser = argparse.ArgumentParser(prog="mmpu", description="Object detection from incomplete labels.")
    parser.add_argument("--version", action="version", version=f"mmpu {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    modules = _discover_commands()
    for name, command in modules.items():
        command.add_arguments(commands.add_parser(name, help=command.__doc__, description=command.__doc__))
    args = parser.parse_args(argv)
    try:
        return modules[args.command].run(args)
    except InputError as error:
        # An error raised in a data loader's worker arrives with that worker's traceback before it.
        print(f"mmpu: error: {str(error).rpartition('InputError: ')[2].strip()}", file=sys.stderr)
        return 2
