#!/bin/sh
# Installed as Bitnami's entrypoint.sh and run.sh. That image runs the init scripts under a wrapper too, so its wrappers count on that.
export CASSD_INIT="${CASSD_INIT-/docker-entrypoint-initdb.d}"
exec /usr/local/bin/docker-entrypoint.sh "$@"
