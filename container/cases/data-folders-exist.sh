# shellcheck shell=bash
# Docker gives a new volume the mode of the image's folder. Where there is none, the volume is root's alone.
for folder in /var/lib/cassandra/data /bitnami/cassandra/data; do
  gosu 1234 touch "$folder/file"
done
