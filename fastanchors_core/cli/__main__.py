"""`python -m fastanchors_core.cli`."""

import sys

from fastanchors_core.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
