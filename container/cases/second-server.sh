# shellcheck shell=bash disable=SC2154
# A wrapper seeds a first server, finds it by the names of Cassandra's process, signals it, and starts the next without waiting.
cassandra -R -p /tmp/pid > /tmp/first 2>&1
eventually cqlsh -e "CREATE KEYSPACE kept WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
first=$(cat /tmp/pid)
[ "$(cat "/proc/$first/comm")" = java ]
tr '\0' ' ' < "/proc/$first/cmdline" | grep -q 'java.*cassandra.*CassandraDaemon'

launch
eventually logged "Waiting for the container's other server to end"
kill "$first"
eventually has_settled
cqlsh -e 'DESCRIBE KEYSPACE kept'
cassd health
