from datetime import timedelta

import pytest
from cassandra.cluster import NoHostAvailable
from shop import Carts, driver_settings


@pytest.fixture(scope="session")
def cassandra_settings():
    return driver_settings()


@pytest.mark.parametrize("item", ["kettle", "teapot"])
def test_a_cart_holds_only_what_this_test_added(cassandra_session, cassd, item):
    carts = Carts(cassandra_session)
    carts.add("heron", item)
    assert carts.items("heron") == [item]
    cassd.require_no_findings()


def test_items_expire_after_a_day(cassandra_session, cassd):
    carts = Carts(cassandra_session)
    carts.add("heron", "kettle")
    cassd.advance_clock(timedelta(hours=23))
    assert carts.items("heron") == ["kettle"]
    cassd.advance_clock(timedelta(hours=2))
    assert carts.items("heron") == []


def test_the_driver_retries_a_read_that_timed_out(cassandra_session, cassd):
    carts = Carts(cassandra_session)
    carts.add("heron", "kettle")
    # The driver's default policy retries once if enough replicas answered, but the one with the data did not.
    timeout = cassd.inject("SELECT item", "read_timeout", times=1, received=2, required=2, data_present=False)
    assert carts.items("heron") == ["kettle"]
    assert timeout.hits() == 1


def test_carts_survive_the_loss_of_one_node_but_not_of_two(cassd_cluster):
    carts = Carts(cassd_cluster.connect(**driver_settings()))
    cassd_cluster.stop(2)
    carts.add("heron", "kettle")
    assert carts.items("heron") == ["kettle"]

    cassd_cluster.stop(1)
    with pytest.raises(NoHostAvailable, match="Unavailable"):
        carts.items("heron")

    cassd_cluster.restart(1, 2)
    assert carts.items("heron") == ["kettle"]
