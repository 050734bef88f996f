"""Whatever one test leaves behind, the next one finds the clean state."""

import pytest
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionShutdown
from cassandra.query import dict_factory
from cassd import Server


def lose_the_connection(server, session):
    server.inject("SELECT", "disconnect")
    with pytest.raises((NoHostAvailable, ConnectionShutdown)):
        session.execute("SELECT * FROM items")


def leave_a_delayed_write(server, session):
    fault = server.inject("INSERT", delay="1h")
    session.execute_async("INSERT INTO items (id) VALUES (2)")
    session.execute("SELECT * FROM items")  # on the same connection, so the write has arrived
    assert fault.hits() == 1


MESSES = {
    "rows": lambda server, session: session.execute("INSERT INTO items (id) VALUES (2)"),
    "use": lambda server, session: session.execute("USE system"),
    "dropped table": lambda server, session: session.execute("DROP TABLE items"),
    "dropped keyspace": lambda server, session: session.execute("DROP KEYSPACE shop"),
    "another session's table": lambda server, session: server.connect().execute("CREATE TABLE shop.more (id int PRIMARY KEY)"),
    "clock": lambda server, session: server.advance_clock("2h"),
    "fault": lambda server, session: server.inject(".", "overloaded"),
    "fault on system tables": lambda server, session: server.inject("system", "disconnect"),
    "finding": lambda server, session: session.execute("SELECT * FROM items WHERE name = 'x' ALLOW FILTERING"),
    "row factory": lambda server, session: setattr(session, "row_factory", dict_factory),
    "changed profile": lambda server, session: setattr(session.get_execution_profile(EXEC_PROFILE_DEFAULT), "row_factory", dict_factory),
    "added profile": lambda server, session: session.cluster.add_execution_profile("mine", ExecutionProfile()),
    "user type": lambda server, session: session.cluster.register_user_type("shop", "size", dict),
    "closed session": lambda server, session: session.shutdown(),
    "closed driver": lambda server, session: session.cluster.shutdown(),
    "lost connection": lose_the_connection,
    "delayed write": leave_a_delayed_write,
}


@pytest.mark.parametrize("mess", MESSES)
def test_the_next_test_is_clean(cassd_server, mess):
    with cassd_server.clean_state(), cassd_server.session("shop") as session:
        MESSES[mess](cassd_server, session)
    with cassd_server.clean_state(), cassd_server.session("shop") as session:
        assert list(session.cluster.metadata.keyspaces["shop"].tables) == ["items"]
        assert cassd_server.findings() == []
        assert [(row.name, row.size.width) for row in session.execute("SELECT * FROM items")] == [("kettle", 2)]
        assert "mine" not in session.cluster.profile_manager.profiles


def test_ordinary_tests_share_the_driver_but_not_the_session(cassd_server):
    cassd_server.connect().execute("DROP TABLE IF EXISTS shop.items")
    sessions = []
    for _ in range(3):
        with cassd_server.clean_state(), cassd_server.session("shop") as session:
            session.execute(session.prepare("INSERT INTO items (id, size) VALUES (?, ?)"), (2, (3,)))
            session.execute("SELECT * FROM items")
            sessions.append(session)
    assert len(set(sessions)) == 3
    assert len({session.cluster for session in sessions}) == 1


def test_only_sessions_that_a_test_opened_end_with_it(cassd_server):
    lasting = cassd_server.connect()
    with cassd_server.clean_state():
        passing = cassd_server.connect()
    assert passing.is_shutdown
    assert not lasting.is_shutdown


def test_a_server_without_its_clean_state_is_not_usable():
    with Server() as server:
        assert server.is_usable()
        server.connect().execute("TRUNCATE system_cassd.checkpoints")
        assert not server.is_usable()
