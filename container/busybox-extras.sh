#!/bin/sh
# Installed as cat and hostname on a base that has only BusyBox's. It adds the forms of Debian's that set-ups use.
tool=${0##*/}
case "$tool ${1-}" in
  'cat -s' | 'cat --squeeze-blank') shift && exec sed -e '/^$/ { $!N; /^\n$/D; }' -- "$@" ;;
  'hostname --ip-address') set -- -i ;;
  'hostname --short') set -- -s ;;
  'hostname --long') set -- -f ;;
  'hostname -I' | 'hostname --all-ip-addresses')
    ip -o address show scope global | awk '{ sub("/.*", "", $4); printf "%s ", $4 } END { print "" }'
    exit
    ;;
esac
exec "/bin/$tool" "$@"
