"""Show the size of the base detector's token cache, or clear it."""

import argparse

lazy from mmpu.utils import token_cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")


def run(args: argparse.Namespace) -> int:
    """Run the command and return its exit status."""
    directory = token_cache.get_token_directory()
    if args.action == "clear":
        file_count, byte_count = token_cache.clear_token_cache()
        print(f"Deleted {file_count:,} files, {byte_count / token_cache.GIGABYTE:.2f} GB, from {directory}")
    else:
        file_count, byte_count = token_cache.measure_directory(directory)
        print(
            f"{directory}: {file_count:,} views, {byte_count / token_cache.GIGABYTE:.2f} GB of "
            f"{token_cache.read_size_limit() / token_cache.GIGABYTE:g} GB ({token_cache.LIMIT_VARIABLE})"
        )
    return 0
