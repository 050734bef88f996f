# shellcheck shell=bash
# With CQL on loopback, the official image offers a neighbour nothing: its JMX port is local too.
CASSANDRA_RPC_ADDRESS=127.0.0.1 serve
nodetool status
fails nodetool -h cassandra status
