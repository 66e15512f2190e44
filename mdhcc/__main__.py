"""`python -m mdhcc`."""

import sys

from mdhcc.cli import main

sys.exit(main())
