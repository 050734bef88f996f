# shellcheck shell=bash
# The recipe in the docs, and the one that set-ups for the official image use.
printf '%s\n' "CREATE KEYSPACE baked WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};" > /seed.cql
CASSANDRA_DATA_DIR=/seeded cassd --init /seed.cql --init-only
CASSANDRA_DATA_DIR=/seeded serve
cqlsh -e 'DESCRIBE KEYSPACE baked'
stop

mkdir /data && chown cassandra /data
echo 'data_file_directories: [/data/cassandra]' >> /etc/cassandra/cassandra.yaml
serve
[ -d /data/cassandra/pebble ]
