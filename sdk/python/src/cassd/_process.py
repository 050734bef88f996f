"""The cassd process: finding the binary, starting it, keeping its log, and making sure that it ends."""

import json
import os
import queue
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

BINARY_VARIABLE = "CASSD_BINARY"

# The ready line comes after the migrations, which may load much data.
ANSWER_SECONDS = 300
EXIT_SECONDS = 5
LOG_LINES = 200
LOG_LINE_BYTES = 4096
ANSWER_LINE_BYTES = 1 << 20

StrPath = str | os.PathLike[str]


class CassdError(Exception):
    """A server could not start, has died, or has refused a control."""


def find_binary() -> str:
    """Returns the path of the binary that this package carries, or the one that CASSD_BINARY names."""
    carried = Path(__file__).parent / "bin" / ("cassd.exe" if sys.platform == "win32" else "cassd")
    return os.environ.get(BINARY_VARIABLE) or str(carried)


def flags(**values: StrPath | None) -> list[str]:
    """Returns a flag for each value that is given. The = keeps a value that starts with a dash from being read as a flag."""
    return [f"--{name}={os.fspath(value)}" for name, value in values.items() if value is not None]


# A server exits when the last writer of its input has gone. A forked child, such as a worker of multiprocessing, would be
# one more writer, and would keep the server running after the tests were killed.
_inputs: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


def _close_inputs() -> None:
    for pipe in list(_inputs):
        pipe.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_inputs)


class Process:
    """A running `cassd` or `cassd cluster`. `ready` is what its ready line said."""

    def __init__(self, arguments: Sequence[str]) -> None:
        binary = find_binary()
        # A developer's variables must not redirect a test.
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(("CASSD_", "CASSANDRA_"))}
        try:
            # In a session of its own, the server is spared a Ctrl-C that is meant for the tests or for a debugger.
            self._child = subprocess.Popen(
                [binary, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise CassdError(f"cannot run {binary}: {error.strerror}") from None
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._input = self._child.stdin
        _inputs.add(self._input)
        self._owner = os.getpid()
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._log: deque[str] = deque(maxlen=LOG_LINES)
        _follow(self._child.stdout, ANSWER_LINE_BYTES, self._answers.put)
        self._log_reader = _follow(self._child.stderr, LOG_LINE_BYTES, self._log.append)
        try:
            self.ready = self._read_ready_line()
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def log(self) -> str:
        return "".join(self._log.copy())

    @property
    def is_owned(self) -> bool:
        """Is false in a forked child, which must leave the server and its connections to the parent."""
        return os.getpid() == self._owner

    def require_running(self, patience: float = 0) -> None:
        """Raises CassdError with the log if the process has ended, or ends within `patience` seconds."""
        if not self.is_owned:
            raise CassdError("cassd can be controlled only by the process that started it, and this is a forked child")
        if self._input.closed:
            raise CassdError("cassd has been closed")
        with suppress(subprocess.TimeoutExpired):
            status = self._child.wait(patience)
            self._log_reader.join(EXIT_SECONDS)
            raise self._failure(f"exited with status {status}") from None

    def order(self, line: str) -> None:
        """Gives a cluster an order, and returns when it has been carried out."""
        self.require_running()
        with suppress(OSError):  # the missing answer will say why
            self._input.write(f"{line}\n".encode())
        while (answer := self._read_line()) != "ok":
            if answer.startswith("error: "):
                raise CassdError(answer.removeprefix("error: "))

    def close(self) -> None:
        self._input.close()
        try:
            self._child.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._log_reader.join(EXIT_SECONDS)

    def _read_ready_line(self) -> dict[str, Any]:
        line = self._read_line()
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            raise self._failure(f"printed {line!r} where its address was expected") from None

    def _read_line(self) -> str:
        try:
            line = self._answers.get(timeout=ANSWER_SECONDS)
        except queue.Empty:
            raise self._failure(f"did not answer in {ANSWER_SECONDS} seconds") from None
        if not line:
            self.require_running(patience=EXIT_SECONDS)
            raise self._failure("closed its output")
        return line.strip()

    def _failure(self, what: str) -> CassdError:
        return CassdError(f"cassd {what}. The end of its log:\n{self.log}")


def _follow(pipe: IO[bytes], line_bytes: int, take: Callable[[str], None]) -> threading.Thread:
    """Hands on each line of a pipe, and then "". Reading never pauses, because a full pipe would block the server."""

    def read() -> None:
        with pipe, open(pipe.fileno(), encoding="utf-8", errors="replace", closefd=False) as text:
            while line := text.readline(line_bytes):
                take(line)
        take("")

    reader = threading.Thread(target=read, name="cassd output", daemon=True)
    reader.start()
    return reader
