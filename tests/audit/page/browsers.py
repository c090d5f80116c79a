"""Find the browsers that the review page's tests need. Run as a script, it installs missing ones if it can."""

import os
import shutil
import subprocess
import sys

# Environment variable: (executable names, Debian package)
PROGRAMS = {
    "MMPU_CHROMIUM": (("chromium", "chromium-browser", "google-chrome"), "chromium"),
    "MMPU_CHROMEDRIVER": (("chromedriver",), "chromium-driver"),
    "MMPU_FIREFOX": (("firefox", "firefox-esr"), "firefox-esr"),
}


def find_program(variable):
    names = [os.environ[variable]] if os.environ.get(variable) else PROGRAMS[variable][0]
    return next(filter(None, map(shutil.which, names)), None)


def require_program(variable):
    if path := find_program(variable):
        return path
    names, package = PROGRAMS[variable]
    raise FileNotFoundError(
        f"The review page's tests need {os.environ.get(variable) or names[0]}, which was not found. "
        f"Install it (on Debian: sudo apt-get install {package}), or set {variable} to its path."
    )


def install_missing_programs():
    packages = [package for variable, (_, package) in PROGRAMS.items() if not find_program(variable)]
    if packages and shutil.which("apt-get") and os.geteuid() == 0:
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for arguments in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
            subprocess.run(["apt-get", "-qq", *arguments], env=environment, check=True)


if __name__ == "__main__":
    install_missing_programs()
    try:
        print(*map(require_program, PROGRAMS))
    except FileNotFoundError as error:
        sys.exit(str(error))
