# shellcheck shell=bash
for module in go github.com/cockroachdb/pebble/v2 go.etcd.io/raft/v3; do
  [ -s "/usr/share/doc/cassd/licences/$module/LICENSE" ]
done
