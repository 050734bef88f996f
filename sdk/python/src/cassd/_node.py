"""One node's address, faults and findings, which a single server and the nodes of a cluster have alike."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from cassd import _driver
from cassd._process import CassdError, Process

if TYPE_CHECKING:
    from cassandra.cluster import Session
    from cassandra.query import PreparedStatement

Duration = timedelta | float | str
"""A timedelta, a number of seconds, or a text such as "250ms", "36h" or "10d"."""

# A request fails a moment before the death of its server can be seen.
DEATH_SECONDS = 0.5


def duration_text(duration: Duration) -> str:
    if isinstance(duration, str):
        return duration
    if not isinstance(duration, timedelta):
        duration = timedelta(seconds=duration)
    return f"{duration // timedelta(microseconds=1)}us"


class Finding(NamedTuple):
    """A modelling mistake that the server has seen."""

    rule: str
    keyspace: str
    table: str
    statement: str
    advice: str
    hits: int


class Known(NamedTuple):
    """Accepts the findings of one rule in `require_no_findings`. A keyspace or a table narrows it."""

    rule: str
    keyspace: str | None = None
    table: str | None = None

    def covers(self, found: Finding) -> bool:
        return self.rule == found.rule and self.keyspace in (None, found.keyspace) and self.table in (None, found.table)


class Controls:
    """Runs statements on one node's `system_cassd`, and connects when it first has to."""

    def __init__(self, process: Process, host: str, port: int, auth: bool) -> None:
        self._process = process
        self._node = host, port, auth
        self._session: Session | None = None
        self._prepared: dict[str, PreparedStatement] = {}

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        from cassandra import InvalidRequest

        self._process.require_running()
        try:
            if self._session is None:
                self._session = _driver.connect_for_controls(*self._node)
            if statement not in self._prepared:
                self._prepared[statement] = self._session.prepare(statement)
            return list(self._session.execute(self._prepared[statement], values))
        except InvalidRequest as error:
            raise CassdError(str(error)) from None
        except Exception:
            self._process.require_running(patience=DEATH_SECONDS)
            raise

    def disconnect(self) -> None:
        if self._session is not None:
            self._session.cluster.shutdown()
        self._session = None
        self._prepared.clear()


class Fault:
    """A fault that has been injected. As a context manager, it is removed at the end of the block."""

    def __init__(self, controls: Controls, name: str) -> None:
        self._controls = controls
        self._name = name
        self._hits = 0

    def hits(self) -> int:
        """Returns how many requests the fault has struck. The count stays after `remove`."""
        for (hits,) in self._controls.run("SELECT hits FROM system_cassd.faults WHERE name = ?", self._name):
            self._hits = hits
        return self._hits

    def remove(self) -> None:
        """Ends the fault, and lets the requests that it is delaying go on."""
        self.hits()
        self._controls.run("DELETE FROM system_cassd.faults WHERE name = ?", self._name)

    def __enter__(self) -> Fault:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Node:
    """Where a node listens, and the faults and findings of the requests that it coordinates."""

    def __init__(self, process: Process, ready: Mapping[str, Any], auth: bool = False) -> None:
        self.host: str = ready["host"]
        self.port: int = ready["port"]
        self.datacenter: str = ready["datacenter"]
        self.admin: str | None = ready["admin"]
        self.rack: str | None = ready.get("rack")
        self._controls = Controls(process, self.host, self.port, auth)
        self._fault_numbers = itertools.count(1)

    def inject(
        self,
        pattern: str,
        error: str | None = None,
        *,
        delay: Duration | None = None,
        times: int | None = None,
        applied: bool = False,
        received: int | None = None,
        required: int | None = None,
        alive: int | None = None,
        data_present: bool | None = None,
    ) -> Fault:
        """Makes the requests that match a Go regular expression fail with `error`, or wait for `delay`, or both.

        Of several faults that match, the oldest that has not used up its `times` strikes.
        """
        name = f"python-{next(self._fault_numbers):09}"  # the server tries faults in the order of their names
        self._controls.run(
            "INSERT INTO system_cassd.faults (name, pattern, error, delay, times, applied, received, required, alive, data_present)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(name, pattern, error, None if delay is None else duration_text(delay), times, applied),
            *(received, required, alive, data_present),
        )
        return Fault(self._controls, name)

    def findings(self) -> list[Finding]:
        """Returns the modelling mistakes that have been seen since they were last cleared."""
        rows = self._controls.run("SELECT rule, keyspace_name, table_name, statement, advice, hits FROM system_cassd.findings")
        return [Finding(*row) for row in rows]

    def clear_findings(self) -> None:
        """Forgets the mistakes that have been seen so far."""
        self._controls.run("TRUNCATE system_cassd.findings")

    def require_no_findings(self, *known: str | Known) -> None:
        """Raises AssertionError, with the advice, if there is any finding but the known ones. A text is a rule's name."""
        __tracebackhide__ = True
        accepted = [Known(each) if isinstance(each, str) else each for each in known]
        unknown = [found for found in self.findings() if not any(each.covers(found) for each in accepted)]
        if unknown:
            report = "\n\n".join(f"{found.rule}: {found.statement}\n{found.advice}" for found in unknown)
            raise AssertionError(f"cassd has seen modelling mistakes:\n\n{report}")
