"""`python -m devbin` runs the tool, whether or not it is on PATH."""

import os
import signal
import sys

from . import tool_path

if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(tool_path(), [str(tool_path()), *sys.argv[1:]])
