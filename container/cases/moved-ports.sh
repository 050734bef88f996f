# shellcheck shell=bash
# The tools do not see the server's flags or variables.
serve docker-entrypoint.sh --listen 0.0.0.0:9043 --admin 127.0.0.1:0
cqlsh -e exit
cqlsh cassandra -e exit
fails cqlsh localhost 9042 -e exit
CQLSH_PORT=9042 fails cqlsh -e exit
prints '192.0.2.9.*9042' bash -c 'cqlsh 192.0.2.9 --connect-timeout 1 -e exit 2>&1 || true'
nodetool status
cassd health
stop

CASSANDRA_RPC_ADDRESS=192.0.2.71 CASSD_ADMIN=off serve
cqlsh -e exit
cassd health
