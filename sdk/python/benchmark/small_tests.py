"""The suite that measure.py times: on cassd, or on the Cassandra that BENCH_CASSANDRA names."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster, Session

CASSANDRA = json.loads(os.environ["BENCH_CASSANDRA"])


@pytest.fixture(scope="session")
def reference() -> Iterator[Session]:
    address, *login = CASSANDRA
    host, port = address.rsplit(":", 1)
    with Cluster([host], int(port), protocol_version=5, auth_provider=PlainTextAuthProvider(*login) if login else None) as driver:
        session = driver.connect()
        for statement in Path(__file__).with_name("schema.cql").read_text().splitlines():
            session.execute(statement)
        yield session
        session.execute("DROP KEYSPACE python_bench")


@pytest.fixture
def truncated(reference: Session) -> Session:
    reference.execute("TRUNCATE python_bench.items")
    return reference


@pytest.mark.parametrize("number", range(int(os.environ["BENCH_TESTS"])))
def test_ten_rows(request: pytest.FixtureRequest, number: int) -> None:
    session = request.getfixturevalue("truncated" if CASSANDRA else "cassandra_session")
    for row in range(10):
        session.execute("INSERT INTO python_bench.items (id, name) VALUES (%s, 'kettle')", (10 * number + row,))
    assert len(list(session.execute("SELECT id FROM python_bench.items"))) == 10
