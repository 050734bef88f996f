#!/bin/sh
# Installed as hostname on a base that has only BusyBox's. It adds the forms of Debian's that entry points use to find their address.
case "$*" in
  --ip-address) set -- -i ;;
  --short) set -- -s ;;
  --long) set -- -f ;;
  -I | --all-ip-addresses)
    ip -o address show scope global | awk '{ sub("/.*", "", $4); printf "%s ", $4 } END { print "" }'
    exit
    ;;
esac
exec /bin/busybox hostname "$@"
