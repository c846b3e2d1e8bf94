"""``python -m hmmrs``."""

import sys

from .cli import main

sys.exit(main())
