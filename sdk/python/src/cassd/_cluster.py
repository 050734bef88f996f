"""Several nodes in one process, which can be stopped and cut off."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from cassd import _driver
from cassd._node import Duration, Node
from cassd._process import CassdError, Process, StrPath, flags
from cassd._server import SUPERVISED

if TYPE_CHECKING:
    from cassandra.cluster import Session


class Cluster:
    """Starts a real ring in memory: `nodes` nodes in datacenter1, by default three, or so many in each of `datacenters`.

    Nodes are numbered from 0, through the datacenters in order. `host`, `port` and `datacenter` are those of node 0.
    """

    def __init__(self, *, nodes: int | None = None, datacenters: Mapping[str, int] | None = None, init: StrPath | None = None) -> None:
        if nodes is not None and datacenters is not None:
            raise ValueError("give nodes or datacenters, not both")
        if any("," in name or "=" in name for name in datacenters or ()):
            raise ValueError("the name of a cluster's datacenter cannot hold a comma or an equals sign")
        _driver.require_driver()
        count = None if nodes is None else str(nodes)
        shape = None if datacenters is None else ",".join(f"{name}={size}" for name, size in datacenters.items())
        self._process = Process(["cluster", *SUPERVISED, *flags(nodes=count, dcs=shape, init=init)])
        self.nodes = tuple(Node(self._process, ready) for ready in self._process.ready["nodes"])
        self.host = self.nodes[0].host
        self.port = self.nodes[0].port
        self.datacenter = self.nodes[0].datacenter
        self._stopped: set[Node] = set()
        self._sessions: list[Session] = []

    @property
    def log(self) -> str:
        """The end of the cluster's log."""
        return self._process.log

    @property
    def pid(self) -> int:
        """The ID of the process that runs every node."""
        return self._process.pid

    def connect(self, keyspace: str | None = None, *, through: int | None = None, **settings: Any) -> Session:
        """Returns a session whose contact point is node `through`, or the first that runs. The driver's `Cluster` takes the settings."""
        self._process.require_running()
        running = (node for node in self.nodes if node not in self._stopped)
        contact = next(running, self.nodes[0]) if through is None else self.nodes[through]
        session = _driver.connect(_driver.new_driver(contact.host, contact.port, False, settings), keyspace)
        self._sessions.append(session)
        return session

    def stop(self, *nodes: int) -> None:
        """Shuts nodes down, and returns when the others have seen that. Their faults and findings end."""
        for node in self._order("stop", nodes):
            self._stopped.add(node)
            node._controls.disconnect()

    def restart(self, *nodes: int) -> None:
        """Starts stopped nodes with their data, and returns when they have their hints and the sessions of `connect` reach them."""
        for node in self._order("start", nodes):
            self._stopped.discard(node)
            for session in self._sessions:
                _driver.await_node(session, node.host, node.port)

    def partition(self, *nodes: int) -> None:
        """Cuts nodes off from the rest. Drivers can still reach every node."""
        self._order("partition", nodes)

    def heal(self) -> None:
        """Ends every partition."""
        self._process.order("heal")

    def checkpoint(self, name: str) -> NoReturn:
        raise _needs_single_server("checkpoints")

    def restore(self, name: str) -> NoReturn:
        raise _needs_single_server("checkpoints")

    def drop_checkpoint(self, name: str) -> NoReturn:
        raise _needs_single_server("checkpoints")

    def reset(self) -> NoReturn:
        raise _needs_single_server("checkpoints")

    def advance_clock(self, duration: Duration) -> NoReturn:
        raise _needs_single_server("clock to move")

    def close(self) -> None:
        """Shuts down the nodes and the sessions. A second call does nothing, and nor does one in a forked child."""
        if not self._process.is_owned:
            return
        try:
            while self._sessions:
                self._sessions.pop().cluster.shutdown()
            for node in self.nodes:
                node._controls.disconnect()
        finally:
            self._process.close()

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _order(self, verb: str, numbers: tuple[int, ...]) -> list[Node]:
        if not numbers or not all(isinstance(number, int) and 0 <= number < len(self.nodes) for number in numbers):
            raise ValueError(f"expected the numbers of nodes, from 0 to {len(self.nodes) - 1}, but got {numbers}")
        self._process.order(" ".join([verb, *(str(number + 1) for number in numbers)]))  # the command counts from 1
        return [self.nodes[number] for number in numbers]


def _needs_single_server(what: str) -> CassdError:
    return CassdError(f"a cluster has no {what}: use a single server, or start a new cluster")
