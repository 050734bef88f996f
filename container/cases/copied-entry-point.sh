# shellcheck shell=bash
# A copy of the official script writes the addresses into the file, and the first node is its own seed there.
sed -ri -e 's/(- seeds:).*/\1 "192.0.2.71"/' -e 's/^(# )?((listen|broadcast|broadcast_rpc)_address:).*/\2 192.0.2.71/' \
  "$CASSANDRA_CONF/cassandra.yaml"
serve gosu cassandra cassandra -f
log=/tmp/second serve cassandra -f --memory --listen 0.0.0.0:9043 --ring-port 7001 --admin off --seeds 192.0.2.71:7000
[ "$(nodetool status | grep -c ^UN)" = 2 ]
