# shellcheck shell=bash
# Cassandra's tools are shell scripts, and some people start them through a shell.
bash cqlsh --version
serve sh /opt/cassandra/bin/cassandra -f
prints ^UN sh /opt/cassandra/bin/nodetool status
prints COMPLETED env -i /usr/local/bin/cqlsh -e 'SELECT bootstrapped FROM system.local'
