"""Facts about the machine and the installation, for result files and `mmpu doctor`."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

from mmpu.utils.paths import find_source_checkout


def get_processor_name() -> str:
    """Return the CPU's model name."""
    cpuinfo = Path("/proc/cpuinfo")
    match = re.search(r"^model name\s*: (.+)$", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    return match[1] if match else platform.processor() or platform.machine()


def get_source_commit() -> str | None:
    """Return the abbreviated commit of the checkout that mmpu runs from, or None without a checkout or without git."""
    root, git = find_source_checkout(), shutil.which("git")
    if root is None or git is None or not (root / ".git").exists():
        return None
    command = [git, "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
