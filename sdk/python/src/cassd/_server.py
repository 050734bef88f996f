"""A single server, with its checkpoints and its clock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from cassd import _driver
from cassd._node import Duration, Node, duration_text
from cassd._process import Process, StrPath, flags

if TYPE_CHECKING:
    from cassandra.cluster import Session

SUPERVISED = ("--listen=127.0.0.1:0", "--test-controls", "--ready-file=-", "--exit-with-stdin")
CLEAN_CHECKPOINT = "cassd-python-clean"


class Server(Node):
    """Starts a server in memory, on a free port. It runs until `close`, the end of a `with` block, or the end of this process.

    `init` is a script or a folder of migrations, `config` is a cassandra.yaml, and `args` are further flags.
    """

    def __init__(
        self,
        *,
        init: StrPath | None = None,
        datacenter: str | None = None,
        any_replication: bool = True,
        auth: bool = False,
        config: StrPath | None = None,
        args: Sequence[str] = (),
    ) -> None:
        if isinstance(args, str):
            raise TypeError("args must be a list of flags, not one text")
        _driver.require_driver()
        switches = [flag for flag, is_on in (("--any-replication", any_replication), ("--auth", auth)) if is_on]
        self._process = Process(["--memory", *SUPERVISED, *switches, *flags(init=init, dc=datacenter, config=config), *args])
        # A cassandra.yaml or a flag can ask for logins too. Then the server is asked, since a needless login draws a warning.
        may_need_login = auth or config is not None or bool(args)
        super().__init__(self._process, self._process.ready, may_need_login)
        self._sessions: list[Session] = []
        try:
            self._auth = may_need_login and self._has_logins()
            self._shared = _driver.SharedDriver(self.host, self.port, self._auth)
            self.mark_clean()
        except BaseException:
            self._controls.disconnect()
            self._process.close()
            raise

    @property
    def log(self) -> str:
        """The end of the server's log."""
        return self._process.log

    @property
    def pid(self) -> int:
        """The ID of the server's process."""
        return self._process.pid

    def is_usable(self) -> bool:
        """Asks whether `reset` can work. It cannot once the server has died, been closed or drained, or lost its checkpoints."""
        try:
            return bool(self._controls.run("SELECT name FROM system_cassd.checkpoints WHERE name = ?", CLEAN_CHECKPOINT))
        except Exception:  # the driver's errors share no other base
            return False

    def connect(self, keyspace: str | None = None, **settings: Any) -> Session:
        """Returns a session on a new `Cluster` of the driver's, which takes the settings.

        It is shut down with the server, or at the end of the `clean_state` in which it was opened.
        """
        self._process.require_running()
        session = _driver.connect(_driver.new_driver(self.host, self.port, self._auth, settings), keyspace)
        self._sessions.append(session)
        return session

    @contextmanager
    def clean_state(self) -> Iterator[None]:
        """Surrounds one test. It resets the server first, and raises CassdError afterwards if the server has died."""
        self.reset()
        earlier = len(self._sessions)
        try:
            yield
        finally:
            self._disconnect(keep=earlier)
            self._process.require_running()

    def session(self, keyspace: str | None = None, **settings: Any) -> AbstractContextManager[Session]:
        """Lends one test a new session. This is much quicker than `connect`, as long as the settings stay the same."""
        self._process.require_running()
        return self._shared.session(keyspace, settings)

    def mark_clean(self) -> None:
        """Makes the present state the one that `reset` returns to, as after migrations or seeding that Python code does."""
        self.checkpoint(CLEAN_CHECKPOINT)
        self._clean_schema = self._schema_version()
        self._shared.is_stale = True

    def reset(self) -> None:
        """Returns to the data, schema and clock that the migrations left, with no faults and no findings."""
        # Faults go first, since one may match the query for the schema's version. The restore still ends what they were delaying.
        self._controls.run("TRUNCATE system_cassd.faults")
        is_schema_changed = self._schema_version() != self._clean_schema
        self.restore(CLEAN_CHECKPOINT)
        self.clear_findings()
        if is_schema_changed:
            self._clean_schema = self._schema_version()  # a restored schema gets a new version
            self._shared.is_stale = True  # a driver hears of it too late for the next test's first line

    def checkpoint(self, name: str) -> None:
        """Saves the schema, the rows, the roles and the clock under a name."""
        self._controls.run("INSERT INTO system_cassd.checkpoints (name) VALUES (?)", name)

    def restore(self, name: str) -> None:
        """Returns to a checkpoint. Sessions and prepared statements go on working."""
        self._controls.run("UPDATE system_cassd.control SET value = ? WHERE name = 'restore'", name)

    def drop_checkpoint(self, name: str) -> None:
        """Frees a checkpoint's space and its name."""
        self._controls.run("DELETE FROM system_cassd.checkpoints WHERE name = ?", name)

    def advance_clock(self, duration: Duration) -> None:
        """Moves the server's clock forward, so that values expire."""
        self._controls.run("UPDATE system_cassd.control SET value = ? WHERE name = 'advance_clock'", duration_text(duration))

    def close(self) -> None:
        """Shuts down the server and its sessions. A second call does nothing, and nor does one in a forked child."""
        if not self._process.is_owned:
            return
        try:
            self._disconnect(keep=0)
            self._shared.close()
            self._controls.disconnect()
        finally:
            self._process.close()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _has_logins(self) -> bool:
        [(authenticator,)] = self._controls.run("SELECT value FROM system_views.settings WHERE name = 'authenticator'")
        return "AllowAll" not in authenticator

    def _schema_version(self) -> object:
        [(version,)] = self._controls.run("SELECT schema_version FROM system.local")
        return version

    def _disconnect(self, keep: int) -> None:
        while len(self._sessions) > keep:
            self._sessions.pop().cluster.shutdown()
