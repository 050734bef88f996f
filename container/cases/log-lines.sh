# shellcheck shell=bash disable=SC2016
# Set-ups wait for these lines, on standard output or in the file. Cassandra names its superuser with logins off too.
serve bash -c 'exec cassandra -f 2> /dev/null'
for log in /tmp/log /var/log/cassandra/system.log; do
  logged "Created default superuser role 'cassandra'"
  logged 'Node /192.0.2.71:7000 state jump to NORMAL'
  logged 'Starting listening for CQL clients on /0.0.0.0:9042 (unencrypted)...'
done
log=/tmp/log
wget -q -O /dev/null "$(sed -n 's/.* console=//p' "$log")"
stop

serve
fails logged 'Created default superuser'
stop
CASSANDRA_NUM_TOKENS=many refuses many
grep -q many /var/log/cassandra/system.log

# The server outlives the reader of its output.
cassandra -p /tmp/pid | grep -m 1 'Startup complete'
kill "$(cat /tmp/pid)"
has_stopped_thrice() { [ "$(grep -c 'Shutdown complete' /var/log/cassandra/system.log)" = 3 ]; }
eventually has_stopped_thrice
