from datetime import timedelta
from pathlib import Path

import pytest
from cassandra import ReadTimeout, Unauthorized, Unavailable
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import ConsistencyLevel, SimpleStatement
from cassd import CassdError, Known, Server

SCHEMA = Path(__file__).with_name("schema.cql")


@pytest.fixture(scope="session")
def cassandra_settings():
    return {"execution_profiles": {EXEC_PROFILE_DEFAULT: ExecutionProfile(retry_policy=FallthroughRetryPolicy())}}


def count(session):
    return len(list(session.execute("SELECT id FROM shop.items")))


def test_checkpoints_take_any_name(cassd, cassandra_session):
    name = "it's 100%s; --"
    cassandra_session.execute("INSERT INTO items (id) VALUES (2)")
    cassd.checkpoint(name)
    cassandra_session.execute("TRUNCATE items")
    cassd.restore(name)
    assert count(cassandra_session) == 2
    cassd.drop_checkpoint(name)
    with pytest.raises(CassdError, match="does not exist"):
        cassd.restore(name)


@pytest.mark.parametrize("most_of_an_hour", [timedelta(minutes=40), 2400, 2400.5, "40m"])
def test_durations(cassd, cassandra_session, most_of_an_hour):
    cassd.advance_clock(most_of_an_hour)
    assert count(cassandra_session) == 1
    cassd.advance_clock(most_of_an_hour)
    assert count(cassandra_session) == 0


def test_faults_strike_oldest_first_and_carry_their_numbers(cassd, cassandra_session):
    cassd.inject("items", "unavailable", times=1, required=3, alive=2)
    with cassd.inject("items", "read_timeout", received=1, required=2, data_present=True) as second:
        with pytest.raises(Unavailable) as unavailable:
            count(cassandra_session)
        with pytest.raises(ReadTimeout) as timeout:
            count(cassandra_session)
    assert (unavailable.value.required_replicas, unavailable.value.alive_replicas) == (3, 2)
    assert (timeout.value.received_responses, timeout.value.required_responses, timeout.value.data_retrieved) == (1, 2, True)
    assert count(cassandra_session) == 1
    assert second.hits() == 1


def test_bad_controls_are_refused(cassd):
    with pytest.raises(CassdError, match="no_such_error"):
        cassd.inject("items", "no_such_error")
    with pytest.raises(CassdError):
        cassd.advance_clock(-1)


def test_findings(cassd, cassandra_session):
    cassandra_session.execute("SELECT * FROM items WHERE name = 'x' ALLOW FILTERING")
    assert [(found.rule, found.keyspace, found.table, found.hits) for found in cassd.findings()] == [("full-scan", "shop", "items", 1)]
    cassd.require_no_findings("full-scan")
    cassd.require_no_findings(Known("full-scan", "shop", "items"))
    with pytest.raises(AssertionError, match="full-scan: SELECT"):
        cassd.require_no_findings("large-in", Known("full-scan", table="other"))
    cassd.clear_findings()
    cassd.require_no_findings()


def test_settings_cannot_lead_a_session_elsewhere(cassd):
    assert count(cassd.connect(contact_points=["127.0.0.78"], port=1)) == 1


def test_logins_and_exact_replication():
    with Server(init=SCHEMA, auth=True, any_replication=False) as server:
        admin = server.connect(execution_profiles={EXEC_PROFILE_DEFAULT: ExecutionProfile(retry_policy=FallthroughRetryPolicy())})
        with pytest.raises(Unavailable):
            admin.execute(SimpleStatement("SELECT * FROM shop.items", consistency_level=ConsistencyLevel.QUORUM))
        admin.execute("CREATE ROLE guest WITH LOGIN = true AND PASSWORD = 'secret'")
        with pytest.raises(Unauthorized):
            count(server.connect(auth_provider=PlainTextAuthProvider("guest", "secret")))


def test_a_config_file_may_ask_for_logins(tmp_path):
    config = tmp_path / "cassandra.yaml"
    config.write_text("cluster_name: Mine\nauthenticator: PasswordAuthenticator\n")
    with Server(config=config) as server:
        assert server.connect().cluster.metadata.cluster_name == "Mine"
