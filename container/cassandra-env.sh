# shellcheck shell=bash disable=SC2034
# The server runs this file at its start, as its own user and never as root, if the file has been edited or replaced.
# cassd has no Java. It takes the settings below, and the -Dcassandra properties in JVM_OPTS, and logs which have no effect.

# The default cache is at most a third of the heap's size. The size of its young part means nothing here.
#MAX_HEAP_SIZE="4G"
#HEAP_NEWSIZE="800M"

# This is the admin port, which serves nodetool, the console and the metrics.
JMX_PORT="7199"

# That port is open wherever CQL's is. This line would keep it on 127.0.0.1.
#LOCAL_JMX=yes

# A property is added like this.
#JVM_OPTS="$JVM_OPTS -Dcassandra.native_transport_port=9042"

# These are here for set-ups that edit them, and have no effect.
# JVM_OPTS="$JVM_OPTS -Djava.rmi.server.hostname=<public name>"
#JVM_OPTS="$JVM_OPTS -Dcom.sun.management.jmxremote.authenticate=true"
