"""The `cassd` command, which hands over to the binary."""

import os
import signal
import subprocess
import sys

from cassd._process import BINARY_VARIABLE, find_binary


def main() -> None:
    command = [find_binary(), *sys.argv[1:]]
    os.environ.pop(BINARY_VARIABLE, None)  # it may name this very command
    try:
        if sys.platform == "win32":
            # Windows cannot replace a process. Ctrl-C reaches the binary too, and this process must outlast its shutdown.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call(command))
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cassd: cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main()
