"""Whole runs of pytest, as a user starts them."""


def test_a_run_that_uses_no_fixture_imports_no_driver(pytester):
    pytester.makeini("[pytest]\ncassd_init = missing.cql")
    pytester.makepyfile("""
        import sys
        def test_it():
            assert "cassd.pytest_plugin" in sys.modules and "cassandra" not in sys.modules
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_failed_start_shows_the_log(pytester):
    pytester.makeini("[pytest]\ncassd_init = bad.cql")
    pytester.makefile(".cql", bad="CREATE TABEL t;")
    pytester.makepyfile("def test_one(cassandra_session): pass\ndef test_many(cassd_cluster): pass")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["cassd exited with status*", "*bad.cql*TABEL*"] * 2)


def test_a_death_fails_the_test_with_the_log(pytester):
    pytester.makepyfile("""
        import os, signal
        def test_it(cassd):
            os.kill(cassd.pid, signal.SIGKILL)
            cassd.findings()
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1, errors=1)
    result.stdout.fnmatch_lines(["cassd exited with status -9*", "*listening for CQL clients*"])


def test_later_tests_get_a_new_server_with_the_seeding(pytester):
    pytester.makepyfile("""
        import os, signal, subprocess, sys
        import pytest

        @pytest.fixture(scope="session")
        def cassd_server(cassd_server):
            cassd_server.connect().execute("CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
            cassd_server.mark_clean()
            return cassd_server

        @pytest.fixture(scope="module")
        def lasting(cassd_server):
            return cassd_server.connect()

        def drain(server):
            host, port = server.admin.split(":")
            subprocess.run([sys.executable, "-m", "cassd", "nodetool", "-h", host, "-p", port, "drain"], check=True)

        LOSSES = [lambda server: os.kill(server.pid, signal.SIGKILL), lambda server: server.close(), drain, None]

        @pytest.mark.parametrize("lose", LOSSES)
        def test_it(cassd, cassandra_session, lasting, lose):
            cassandra_session.execute("USE k")
            lasting.execute("USE k")
            if lose:
                lose(cassd)
                cassd.findings()
    """)
    pytester.runpytest_subprocess().assert_outcomes(failed=3, errors=2, passed=1)


def test_paths_start_at_the_ini_file_and_python_can_seed(pytester, monkeypatch):
    pytester.makeini("[pytest]\ncassd_init = my schema.cql\ncassd_keyspace = k\ncassd_args = --cluster-name 'My own'")
    (pytester.path / "my schema.cql").write_text("CREATE KEYSPACE k WITH replication = {'class': 'NetworkTopologyStrategy', 'far': 3};")
    tests = pytester.mkdir("tests")
    (tests / "test_it.py").write_text("""
import pytest

@pytest.fixture(scope="session")
def cassd_server(cassd_server):
    cassd_server.connect().execute("CREATE TABLE k.t (id int PRIMARY KEY)")
    cassd_server.mark_clean()
    return cassd_server

@pytest.mark.parametrize("turn", range(2))
def test_it(cassandra_session, turn):
    assert cassandra_session.cluster.metadata.cluster_name == "My own"
    assert "t" in cassandra_session.cluster.metadata.keyspaces["k"].tables
    cassandra_session.execute("INSERT INTO t (id) VALUES (1)")  # at LOCAL_ONE, with no datacenter named
    cassandra_session.execute("DROP TABLE t")
""")
    monkeypatch.chdir(tests)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
