import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cassd import CassdError, Server

# The forked child outlives the runner, until its own input closes.
RUNNER = """
import os, sys, cassd
running = cassd.{kind}()
if os.fork() == 0:
    running.close()
    print(running.pid, flush=True)
    sys.stdin.read()
    os._exit(0)
sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="waits on a pidfd")
@pytest.mark.parametrize("kind", ["Server", "Cluster"])
def test_killing_the_runner_leaves_no_server_even_after_a_fork(kind):
    with subprocess.Popen([sys.executable, "-c", RUNNER.format(kind=kind)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        with open(os.pidfd_open(int(runner.stdout.readline()))) as server:
            assert select.select([server], [], [], 0)[0] == []
            runner.send_signal(signal.SIGKILL)
            assert select.select([server], [], [], 20)[0] == [server]


def test_close_ends_the_process_and_the_controls():
    with Server() as server:
        assert server.findings() == []
    server.close()
    assert "listening for CQL clients" in server.log
    with pytest.raises(ProcessLookupError):
        os.kill(server.pid, 0)
    with pytest.raises(CassdError, match="closed"):
        server.reset()


def test_a_developers_variables_are_ignored(monkeypatch):
    monkeypatch.setenv("CASSANDRA_DC", "elsewhere")
    monkeypatch.setenv("CASSD_INIT", "missing.cql")
    with Server() as server:
        assert server.datacenter == "datacenter1"


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CASSD_BINARY", str(tmp_path / "absent"))
    with pytest.raises(CassdError, match=r"cannot run .*absent"):
        Server()


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cassandra", None)
    with pytest.raises(CassdError, match="install cassandra-driver or scylla-driver"):
        Server()


def test_the_command_runs_the_binary(monkeypatch):
    command = Path(sys.executable).with_name("cassd")
    monkeypatch.setenv("CASSD_BINARY", str(command))
    assert "cassd" in subprocess.check_output([command, "version"], text=True, timeout=20)
    assert subprocess.run([command, "--no-such-flag"], capture_output=True).returncode != 0
