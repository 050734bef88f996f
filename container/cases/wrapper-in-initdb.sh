# shellcheck shell=bash
# The wrapper lies in the folder, and must not be run as a script.
serve sh /docker-entrypoint-initdb.d/boot.sh
eventually cqlsh -e 'SELECT count(*) FROM shop.items'
logged 'are left alone'
fails logged 'Running an init script'
