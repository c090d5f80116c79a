"""Tells the user of `mim download mmpu` that there are no weights.

mim offers no way to publish a config without weights, so the zoo's metafiles give it a placeholder that it skips. It
then loads the config, which imports mmpu. Can go when the zoo publishes weights, or mim allows a model without them.
"""

import sys


def install() -> None:
    """Print the notice if this process is running `mim download`."""
    click = sys.modules.get("click") if "mim.cli" in sys.modules else None
    context = click and click.get_current_context(silent=True)
    if context and context.info_name == "download" and context.params.get("package") == "mmpu":
        print("mmpu has no trained weights to download, so you get the config. `mim train mmpu CONFIG` trains it.")
