# shellcheck shell=bash
# Cassandra's nodetool hands -D options to Java.
serve
nodetool -Dcom.sun.jndi.rmiURLParsing=legacy status
