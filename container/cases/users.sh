# shellcheck shell=bash
# The server is 999 however root starts it, and any other user stays itself.
data=/var/lib/cassandra/data
serve gosu 1001:0 docker-entrypoint.sh
runs_as 1001
cqlsh -e "CREATE KEYSPACE kept WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
nodetool snapshot
stop
refuses 'runs as the user 1002:0: give it the folder with' gosu 1002 docker-entrypoint.sh

for command in 'docker-entrypoint.sh' 'cassandra -f -R' 'cassd' 'gosu cassandra cassandra -f' 'env -i /opt/cassandra/bin/cassandra -f'; do
  # shellcheck disable=SC2086
  serve $command
  runs_as 999
  cqlsh -e 'DESCRIBE KEYSPACE kept'
  stop
done
[ -z "$(find "$data" ! -user 999)" ]

# Root runs these.
[ -z "$(find /usr/local/bin /opt/cassandra /opt/bitnami /usr/share/cassd ! -type l \( ! -user 0 -o -perm +022 \))" ]
touch /home/cassandra/entrypoint.sh
fails gosu cassandra mv /home/cassandra/entrypoint.sh /home/cassandra/moved
