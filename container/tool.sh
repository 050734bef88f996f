#!/bin/sh
# Installed as cassandra, cqlsh, nodetool and gosu. Cassandra's tools are shell scripts, and some people start them through a shell.

# sudo and `su -` drop the image's variables.
if [ -z "${CASSD_IN_IMAGE-}" ]; then
  export CASSD_IN_IMAGE=true
  export CASSANDRA_CONF="${CASSANDRA_CONF-/etc/cassandra}"
  export CASSANDRA_DATA_DIR="${CASSANDRA_DATA_DIR-/var/lib/cassandra/data}"
  export CASSANDRA_RPC_ADDRESS="${CASSANDRA_RPC_ADDRESS-0.0.0.0}"
fi
tool=@TOOL@
if [ "$tool" = cassandra ]; then
  # Scripts find the server, and stop it, by the names that Cassandra's process has.
  exec /usr/share/cassd/java cassandra --main-class=org.apache.cassandra.service.CassandraDaemon "$@"
fi
exec /usr/local/bin/cassd "$tool" "$@"
