# shellcheck shell=bash
# The store is on the volume however the server is started, unless the only one is elsewhere already.
serve
cqlsh -e "CREATE KEYSPACE kept WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
stop
mount -t tmpfs tmpfs /bitnami
serve cassandra -f
cqlsh -e 'DESCRIBE KEYSPACE kept'
stop

rm -r /var/lib/cassandra/data
serve /opt/bitnami/cassandra/bin/cassandra -f
[ -d /bitnami/cassandra/data/pebble ]
[ ! -e /var/lib/cassandra/data ]
