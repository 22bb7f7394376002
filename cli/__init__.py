"""The command line: arguments and printing."""

import atexit
import gc
import sys

# `score` is mostly imports, and would spend a tenth of its time searching them for garbage.
if sys.argv[1:2] == ["score"]:
    gc.disable()
    atexit.register(gc.freeze)
