"""The `distract` command, which is also `python -m distract`."""

import signal
import sys

from distract import _native


def main() -> None:
    # Python's own handler would only note a Ctrl-C, for when the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["distract", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
