"""The fixtures and the ini options. pytest loads this module in every run, so nothing starts until a test asks for a fixture."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cassd import CassdError, Cluster, Server

if TYPE_CHECKING:
    from cassandra.cluster import Session

DEFAULT_CLUSTER_NODES = 3


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("cassd_init", "the CQL script, or the folder of migrations, relative to this file")
    parser.addini("cassd_datacenter", "the name of the datacenter")
    parser.addini("cassd_keyspace", "the keyspace that cassandra_session starts in")
    parser.addini("cassd_any_replication", "let one node stand for every replica", type="bool", default=True)
    parser.addini("cassd_auth", "require logins; sessions log in as cassandra", type="bool", default=False)
    parser.addini("cassd_config", "a cassandra.yaml, relative to this file")
    parser.addini("cassd_args", "further flags for the server", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cassd_cluster(nodes, datacenters, init): the options of the fixture cassd_cluster")
    config.pluginmanager.register(_Replacer())


class _Replacer:
    """Gives later tests a new server once the loss of the old one has failed a test.

    It ends the fixture `cassd_server`, and so every fixture built on that. pytest sets them up again, with the user's seeding.
    """

    def __init__(self) -> None:
        self._server: Server | None = None
        self._end_fixture: Callable[[], None] = lambda: None
        self._has_test_failed = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: Any) -> Generator[None, Any, None]:
        outcome = yield
        if fixturedef.argname == "cassd_server" and fixturedef.func.__module__ == __name__ and outcome.excinfo is None:
            self._server, self._end_fixture = outcome.get_result(), partial(fixturedef.finish, request)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_test_failed |= report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        is_suspect, self._has_test_failed = self._has_test_failed, False
        if is_suspect and self._server is not None and not self._server.is_usable():
            self._server = None
            self._end_fixture()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Shows the log beside a test that has failed."""
    report = (yield).get_result()
    if report.failed and report.when == "call":
        for name in ("cassd", "cassd_cluster"):
            running = getattr(item, "funcargs", {}).get(name)
            if isinstance(running, Server | Cluster):
                report.sections.append((f"The end of the log of {name}", running.log))


@pytest.fixture(scope="session")
def cassd_server(pytestconfig: pytest.Config) -> Iterator[Server]:
    """The one server of this run, or of this xdist worker, for fixtures that outlast a test. Tests take `cassd`."""
    try:
        server = Server(
            init=_path(pytestconfig, "cassd_init"),
            datacenter=pytestconfig.getini("cassd_datacenter") or None,
            any_replication=pytestconfig.getini("cassd_any_replication"),
            auth=pytestconfig.getini("cassd_auth"),
            config=_path(pytestconfig, "cassd_config"),
            args=pytestconfig.getini("cassd_args"),
        )
    except CassdError as error:
        raise _failure(error) from None
    with server:
        yield server


@pytest.fixture
def cassd(cassd_server: Server) -> Iterator[Server]:
    """The server in its clean state, with its controls: the clock, faults, findings and checkpoints."""
    try:
        with cassd_server.clean_state():
            yield cassd_server
    except CassdError as error:
        raise _failure(error) from None


@pytest.fixture(scope="session")
def cassandra_settings() -> dict[str, Any]:
    """Override this to give `cassandra_session` arguments for the driver's `Cluster`, such as execution_profiles."""
    return {}


@pytest.fixture
def cassandra_session(cassd: Server, cassandra_settings: dict[str, Any], pytestconfig: pytest.Config) -> Iterator[Session]:
    """A new session of the driver's, on a database that holds only what the migrations made."""
    with cassd.session(pytestconfig.getini("cassd_keyspace") or None, **cassandra_settings) as session:
        yield session


@pytest.fixture
def cassd_cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A new cluster with the migrations, of three nodes unless the mark cassd_cluster says otherwise."""
    mark = request.node.get_closest_marker("cassd_cluster")
    if mark and mark.args:
        pytest.fail("the mark cassd_cluster takes only keywords, such as nodes=5", pytrace=False)
    options = {"init": _path(request.config, "cassd_init"), **(mark.kwargs if mark else {})}
    datacenter = request.config.getini("cassd_datacenter")
    if datacenter and "datacenters" not in options:
        options["datacenters"] = {datacenter: options.pop("nodes", DEFAULT_CLUSTER_NODES)}
    try:
        with Cluster(**options) as cluster:
            yield cluster
            cluster._process.require_running()
    except CassdError as error:
        raise _failure(error) from None


def _path(config: pytest.Config, option: str) -> Path | None:
    value: str = config.getini(option)
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    return folder / value if value else None


def _failure(error: CassdError) -> BaseException:
    """The log says what went wrong, and a traceback through this package would bury it."""
    return pytest.fail.Exception(str(error), pytrace=False)
