# shellcheck shell=bash
# The official image ignores /docker-entrypoint-initdb.d, so this wrapper is the only loader there, and the count is 1.
serve cassandra -f -R
for file in /docker-entrypoint-initdb.d/*.cql; do cqlsh -f "$file"; done
prints '^ +1$' cqlsh -e 'SELECT count(*) FROM shop.items'
stop

CASSD_INIT=/docker-entrypoint-initdb.d serve cassandra -f --memory
prints '^ +1$' cqlsh -e 'SELECT count(*) FROM shop.items'
stop

# Bitnami's image does run the folder under a wrapper.
serve /opt/bitnami/scripts/cassandra/entrypoint.sh /opt/bitnami/scripts/cassandra/run.sh --memory
prints '^ +1$' cqlsh -e 'SELECT count(*) FROM shop.items'
