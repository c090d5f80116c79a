"""`mmpu doctor`, as the script that mim looks for."""

import sys

from mmpu.cli import main

if __name__ == "__main__":
    sys.exit(main(["doctor", *sys.argv[1:]]))
