# shellcheck shell=bash disable=SC2154
# The check judges only a server that this container has started.
cassd health
echo 'until [ -e /tmp/go-on ]; do sleep 0.05; done' > /slow.sh
CASSD_INIT=/slow.sh launch
eventually logged 'Running an init script'
fails cassd health
touch /tmp/go-on
eventually cassd health
gosu 1234 cassd health
nodetool drain
fails cassd health
kill -9 "$server"
fails wait "$server"
fails cassd health
