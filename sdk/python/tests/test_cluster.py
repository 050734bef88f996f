import pytest
from cassandra import Unavailable
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
from cassandra.policies import FallthroughRetryPolicy, WhiteListRoundRobinPolicy
from cassandra.query import ConsistencyLevel
from cassd import CassdError

READ = "SELECT name FROM shop.items WHERE id = 1"


def test_a_partition_and_a_fault_strike_one_node(cassd_cluster):
    last = cassd_cluster.nodes[2]
    profile = ExecutionProfile(WhiteListRoundRobinPolicy([last.host]), FallthroughRetryPolicy(), ConsistencyLevel.QUORUM)
    session = cassd_cluster.connect(through=2, execution_profiles={EXEC_PROFILE_DEFAULT: profile})
    cassd_cluster.partition(2)
    with pytest.raises(Unavailable):
        session.execute(READ)
    cassd_cluster.heal()
    elsewhere, here = cassd_cluster.nodes[0].inject("items", "invalid"), last.inject("items", delay=0.001)
    assert session.execute(READ).one().name == "kettle"
    assert (elsewhere.hits(), here.hits()) == (0, 1)


def test_sessions_outlive_every_node(cassd_cluster):
    before = cassd_cluster.connect()
    cassd_cluster.stop(0)
    during = cassd_cluster.connect()
    cassd_cluster.stop(1, 2)
    cassd_cluster.restart(0, 1, 2)
    assert before.execute(READ).one().name == during.execute(READ).one().name == "kettle"


@pytest.mark.cassd_cluster(datacenters={"east": 1, "west": 1}, init=None)
def test_shape_and_refusals(cassd_cluster):
    assert [node.datacenter for node in cassd_cluster.nodes] == ["east", "west"]
    with pytest.raises(ValueError, match="from 0 to 1"):
        cassd_cluster.stop(2)
    with pytest.raises(CassdError, match="no checkpoints"):
        cassd_cluster.checkpoint("seeded")
    with pytest.raises(CassdError, match="no clock"):
        cassd_cluster.advance_clock(1)
