"""`mmpu zoo`, as the script that mim looks for."""

import sys

from mmpu.cli import main

if __name__ == "__main__":  # a data loader worker started by `spawn` imports this file again
    sys.exit(main(["zoo", *sys.argv[1:]]))
