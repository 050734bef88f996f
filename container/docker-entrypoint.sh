#!/bin/bash
# Starts the server, as the official Cassandra image's script of this name does, or runs any other command.
set -e

if [[ $# -eq 0 || $1 == -* ]]; then
  set -- cassandra -f "$@"
fi

# is_unwrapped is true if the container's engine has started this script itself, as the image has it. A wrapper is written for
# the official image, which ignores the init scripts, so it loads them itself or is one of them.
is_unwrapped() {
  # The Dockerfile's ENTRYPOINT says so. One that names this script again is the first process, and has no shell's PWD.
  [[ -n ${CASSD_ENTRYPOINT-} ]] || { [[ $$ == 1 && -r /proc/1/environ ]] && ! tr '\0' '\n' < /proc/1/environ | grep -q '^PWD='; } || return
  [[ $(< /usr/local/bin/docker-entrypoint.sh) == "$(< /usr/share/cassd/originals/docker-entrypoint.sh)" ]]
}

if [[ $1 == cassandra || $1 == cassd ]] && is_unwrapped; then
  export CASSD_INIT=${CASSD_INIT-/docker-entrypoint-initdb.d}
fi
unset CASSD_ENTRYPOINT

# A mounted cassandra.yaml often holds the addresses of some other machine. The official image overwrites them too.
export CASSANDRA_BROADCAST_ADDRESS=${CASSANDRA_BROADCAST_ADDRESS:-auto}
# A node that is its own seed founds a ring, which other containers can join.
export CASSANDRA_SEEDS=${CASSANDRA_SEEDS:-localhost}

if [[ -f /bitnami/cassandra/conf/cassandra.yaml ]]; then
  export CASSANDRA_CONF=/bitnami/cassandra/conf
fi

exec "$@"
