"""The application, which knows nothing of cassd: shopping carts whose items last for a day."""

from typing import Any

from cassandra import ConsistencyLevel
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile, Session
from cassandra.policies import DCAwareRoundRobinPolicy, TokenAwarePolicy


def driver_settings() -> dict[str, Any]:
    """Returns the arguments that production gives to the driver's Cluster."""
    profile = ExecutionProfile(
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(local_dc="eu-west")),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
    )
    return {"execution_profiles": {EXEC_PROFILE_DEFAULT: profile}}


class Carts:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._add = session.prepare("INSERT INTO shop.carts (customer, item) VALUES (?, ?) USING TTL 86400")
        self._items = session.prepare("SELECT item FROM shop.carts WHERE customer = ?")

    def add(self, customer: str, item: str) -> None:
        self._session.execute(self._add, (customer, item))

    def items(self, customer: str) -> list[str]:
        return [row.item for row in self._session.execute(self._items, (customer,))]
