"""Everything that touches the user's driver. It is imported only here, and only when a server is wanted."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from cassd._process import CassdError

if TYPE_CHECKING:
    from cassandra.cluster import Cluster as Driver
    from cassandra.cluster import Session

RECONNECT_SECONDS = 0.05
REJOIN_SECONDS = 10
CONTROL_SECONDS = 120


def require_driver() -> None:
    try:
        from cassandra import cluster  # noqa: F401
    except Exception as error:  # without an event loop, the driver raises an exception of its own
        if isinstance(error, ModuleNotFoundError) and error.name == "cassandra":
            raise CassdError("cassd needs your application's driver: install cassandra-driver or scylla-driver") from None
        raise CassdError(
            f"the driver cannot be imported: {error}\nFrom Python 3.12 on, a driver that was built without libev needs pyasyncore."
        ) from error


def new_driver(host: str, port: int, auth: bool, settings: Mapping[str, Any]) -> Driver:
    """Returns the driver's `Cluster`, with the user's settings over ones that spare a test the driver's pauses.

    No profile or policy for requests is set, because either would stop the user from choosing the other way to configure them.
    """
    from cassandra.auth import PlainTextAuthProvider
    from cassandra.cluster import Cluster
    from cassandra.policies import ConstantReconnectionPolicy

    chosen = {
        "protocol_version": 5,
        "schema_event_refresh_window": 0,
        "topology_event_refresh_window": 0,
        "status_event_refresh_window": 0,
        "reconnection_policy": ConstantReconnectionPolicy(RECONNECT_SECONDS, max_attempts=None),
        "auth_provider": PlainTextAuthProvider("cassandra", "cassandra") if auth else None,
        **settings,
        "port": port,
    }
    # Production's settings may name production's nodes, which a test must never reach.
    for address in ("contact_points", "cloud", "scylla_cloud"):
        chosen.pop(address, None)
    # The driver's default needs no naming, and naming it draws a warning unless a load balancing policy is named too.
    if host != "127.0.0.1":
        chosen["contact_points"] = [host]
    if profiles := settings.get("execution_profiles"):
        chosen["execution_profiles"] = {name: copy.copy(profile) for name, profile in profiles.items()}
    return Cluster(**chosen)


def connect(driver: Driver, keyspace: str | None = None) -> Session:
    try:
        return driver.connect(keyspace, wait_for_all_pools=True)
    except BaseException:
        driver.shutdown()
        raise


def connect_for_controls(host: str, port: int, auth: bool) -> Session:
    """Returns a session that reaches one node alone, loads no metadata, and shares nothing with the user's."""
    from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
    from cassandra.policies import FallthroughRetryPolicy, HostFilterPolicy, RoundRobinPolicy
    from cassandra.query import tuple_factory

    profile = ExecutionProfile(
        load_balancing_policy=HostFilterPolicy(RoundRobinPolicy(), lambda node: _address_of(node) == (host, port)),
        retry_policy=FallthroughRetryPolicy(),
        request_timeout=CONTROL_SECONDS,
        row_factory=tuple_factory,  # the default builds a class for each result, which costs more than the request
    )
    settings = {
        "execution_profiles": {EXEC_PROFILE_DEFAULT: profile},
        "schema_metadata_enabled": False,
        "token_metadata_enabled": False,
        "schema_event_refresh_window": -1,
        # A fault on the system tables can break the driver's own queries, and a heartbeat would then give the node up.
        "idle_heartbeat_interval": 0,
    }
    return connect(new_driver(host, port, auth, settings))


def await_node(session: Session, host: str, port: int) -> None:
    """Waits until a session reaches a node that has restarted, unless it ignores that node or is set to reconnect slowly."""
    from cassandra.policies import HostDistance

    deadline = time.monotonic() + REJOIN_SECONDS
    for node in session.cluster.metadata.all_hosts():
        if _address_of(node) != (host, port) or session.cluster.profile_manager.distance(node) == HostDistance.IGNORED:
            continue
        while not session.is_shutdown and time.monotonic() < deadline:
            # Only a request makes the driver notice that an idle connection has closed.
            with suppress(Exception):
                session.execute("SELECT key FROM system.local", host=node)
                if node.is_up:
                    return
            time.sleep(RECONNECT_SECONDS)


def _address_of(node: Any) -> tuple[str, int]:
    return node.endpoint.address, node.endpoint.port


class SharedDriver:
    """Gives each test a new session, on one `Cluster` for as long as no test has left a trace in that.

    A session costs one connection, but a `Cluster` loads the whole schema, which takes longer than most tests.
    """

    def __init__(self, host: str, port: int, auth: bool) -> None:
        self._server = host, port, auth
        self._driver: Driver | None = None
        self._settings: dict[str, Any] = {}
        self._first_state: object = None
        self.is_stale = False

    @contextmanager
    def session(self, keyspace: str | None, settings: dict[str, Any]) -> Iterator[Session]:
        if self._driver is None or self.is_stale or settings != self._settings or _state_of(self._driver) != self._first_state:
            self.close()
            self._driver = new_driver(*self._server, settings)
            session = connect(self._driver, keyspace)
            self._settings, self._first_state, self.is_stale = settings, _state_of(self._driver), False
        else:
            session = connect(self._driver, keyspace)
        try:
            yield session
        finally:
            # After a lost connection, the driver may mark the node as down at any moment.
            if not any(pool["open_count"] for pool in session.get_pool_state().values()):
                self.is_stale = True
            for opened in list(session.cluster.sessions):
                opened.shutdown()

    def close(self) -> None:
        if self._driver is not None:
            self._driver.shutdown()
            self._driver = None


def _state_of(driver: Driver) -> object:
    """Returns what a test can change in a `Cluster`: its settings, user types, listeners and profiles, and which nodes are up."""

    def attributes(owner: object) -> dict[str, object]:
        return {name: copy.copy(value) if isinstance(value, dict | set | list) else value for name, value in vars(owner).items()}

    profiles = {name: attributes(profile) for name, profile in driver.profile_manager.profiles.items()}
    return attributes(driver), profiles, [node.is_up for node in driver.metadata.all_hosts()]
