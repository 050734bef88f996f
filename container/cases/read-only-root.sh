# shellcheck shell=bash
# Under read_only: true only the volume can be written to.
mkdir /seed
printf 'CONSISTENCY ONE;\nSELECT key FROM system.local;\n' > /seed/1.cql
printf 'mktemp\ncqlsh -e "SELECT key FROM system.local"\n' > /seed/2.sh
chmod 755 /tmp /var/log/cassandra
TMPDIR=/nowhere CASSD_INIT=/seed serve
fails ls -d /var/lib/cassandra/data/cassd-init-*
cassd health
