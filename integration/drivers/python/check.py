"""The Python driver against one server. Arguments: HOST PORT PASSWORD CERTIFICATE."""

import logging
import os
import ssl
import sys
from collections import namedtuple

from cassandra import AuthenticationFailed, ConsistencyLevel, InvalidRequest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.query import BatchStatement, SimpleStatement

ROWS = 25
Place = namedtuple("Place", "city zip")
host, port, password, certificate = sys.argv[1:]


def new_cluster(secret):
    options = {}
    if secret:
        options["auth_provider"] = PlainTextAuthProvider("cassandra", secret)
    if certificate:
        options["ssl_context"] = ssl.create_default_context(cafile=certificate)
        options["ssl_options"] = {"server_hostname": "localhost"}
    return Cluster([host], int(port), **options)


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def refusal(kind, action):
    try:
        action()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def check_metadata(cluster, session):
    same(cluster.protocol_version, 5)
    table = cluster.metadata.keyspaces["shop"].tables["orders"]
    same([column.name for column in table.primary_key], ["customer", "id"])
    same(table.clustering_key[0].is_reversed, True)
    same((list(table.indexes), list(table.views)), (["by_note"], ["by_id"]))
    same(cluster.metadata.keyspaces["shop"].user_types["place"].field_names, ["city", "zip"])
    same(session.execute("DESCRIBE TABLE orders").one().create_statement.startswith("CREATE TABLE shop.orders ("), True)
    same("clients" in cluster.metadata.keyspaces["system_views"].tables, True)
    same(cluster.metadata.get_replicas("shop", "é".encode()), cluster.metadata.all_hosts())
    token = session.execute("SELECT token(customer) FROM orders LIMIT 1").one()[0]
    same(cluster.metadata.token_map.token_class.from_key("é".encode()).value, token)


def check_data(session):
    insert = session.prepare("INSERT INTO orders (customer, id, note, place, taste) VALUES (?, ?, ?, ?, ?)")
    same(insert.routing_key_indexes, [0])
    batch = BatchStatement()
    for number in range(ROWS):
        batch.add(insert, ("é", number, f"note {number}", Place("Oslo", number), [number, 0.5]))
    session.execute(batch)

    select = session.prepare("SELECT * FROM orders WHERE customer = ?")
    select.fetch_size = 10
    result = session.execute(select, ["é"])
    same((len(result.current_rows), result.has_more_pages), (10, True))
    same([(row.id, row.place.zip, row.taste) for row in result], [(n, n, [n, 0.5]) for n in reversed(range(ROWS))])

    session.execute("ALTER TABLE orders ADD added int")
    same(session.execute(select, ["é"]).one().added, None)
    same(session.execute("INSERT INTO orders (customer, id) VALUES (%s, 1) IF NOT EXISTS", ["é"]).was_applied, False)
    traced = session.execute("SELECT id FROM orders WHERE note = 'note 7'", trace=True)
    same((traced.one().id, len(traced.get_query_trace().events) > 0), (7, True))
    refusal(InvalidRequest, lambda: session.execute("SELECT * FROM missing"))


def check_replication(cluster, session):
    same(cluster.metadata.keyspaces["production"].replication_strategy.dc_replication_factors, {"datacenter1": 3, "us-east": 2})
    same(cluster.metadata.get_replicas("production", b"tea"), cluster.metadata.all_hosts())
    insert = "INSERT INTO production.stock (item) VALUES ('tea') IF NOT EXISTS"
    same(session.execute(SimpleStatement(insert, consistency_level=ConsistencyLevel.EACH_QUORUM)).was_applied, True)


class Complaints(logging.Handler):
    """The driver only logs what it cannot make of a system table."""

    def emit(self, record):
        complaints.append(self.format(record))


complaints: list[str] = []
logging.getLogger("cassandra").addHandler(Complaints(logging.ERROR))
with new_cluster(password) as cluster:
    session = cluster.connect()
    with open("schema.cql", encoding="utf-8") as schema:
        for statement in schema:
            session.execute(statement)
    session.set_keyspace("shop")
    check_data(session)
    check_metadata(cluster, session)
    if os.environ.get("CHECK_MODE") == "replicated":
        logging.getLogger("cassandra.metadata").addHandler(Complaints(logging.WARNING))
        cluster.metadata.token_map.remove_keyspace("production")
        check_replication(cluster, session)
same(complaints, [])
if password:
    with new_cluster("wrong") as cluster:
        errors = refusal(NoHostAvailable, cluster.connect).errors
        same([type(error) for error in errors.values()], [AuthenticationFailed])
