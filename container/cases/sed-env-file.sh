# shellcheck shell=bash disable=SC2016
# cassandra-env.sh and the options files take effect, and the tools follow the ports that they move.
script=/etc/cassandra/cassandra-env.sh
echo '# an edit that changes nothing' >> "$script"
serve
fails logged 'no effect'
nodetool -h cassandra -p 7199 status
stop

sed -i -e 's/^JMX_PORT=.*/JMX_PORT="7300"/' -e 's/#MAX_HEAP_SIZE="4G"/MAX_HEAP_SIZE="96M"/' "$script"
printf '%s\r\n' 'JVM_OPTS="$JVM_OPTS -Dcassandra.native_transport_port=9142"' 'LOCAL_JMX=yes' 'id -u > /tmp/sourced-by' >> "$script"
echo '-Dcassandra.ring_delay_ms=0' >> /etc/cassandra/jvm11-server.options
serve
[ "$(cat /tmp/sourced-by)" = 999 ]
logged 'cache="32 MiB"'
logged '-Dcassandra.ring_delay_ms'
cqlsh localhost 9142 -e exit
nodetool -p 7300 status
fails nodetool -h cassandra -p 7300 status
cqlsh -e exit
nodetool status
cassd health
stop

echo 'if then' >> "$script"
refuses 'cassandra-env.sh has failed'
echo 'echo no way; exit 1' > "$script"
refuses 'no way'
