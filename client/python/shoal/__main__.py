"""The `shoal` command: it becomes the program of that name."""

import os
import signal
import sys

from . import PREFIX


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would keep that
        signal.signal(number, signal.SIG_DFL)
    program = str(PREFIX / "bin" / "shoal")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
