# shellcheck shell=bash
# The folder is a project's whole folder for Cassandra, and has entry points that nothing calls.
cd /docker-entrypoint-initdb.d || exit
printf '%s\n' 'service missing start' 'if [ $# = 0 ]; then' '  set -- cassandra -f' 'fi' 'exec "$@"' > copy.sh
printf '%s\n' 'exec /usr/local/bin/docker-entrypoint.sh "$@"' > wrapper.sh
echo "CREATE KEYSPACE kept WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};" > schema.txt
printf '%s\n' '# exec cassandra -f' "exec cqlsh -u cassandra -p cassandra -f $PWD/schema.txt" > seed.sh
CASSD_ENTRYPOINT=true serve
cqlsh -e 'DESCRIBE KEYSPACE kept'
[ "$(grep -c 'it is an entry point' /tmp/log)" = 2 ]
