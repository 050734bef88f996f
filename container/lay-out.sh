#!/bin/sh
# Lays out the official and Bitnami images' paths round ROOT/usr/local/bin/cassd. ROOT will be laid over the files in BASE, or
# holds those already. It needs Go, to find the licences.
# usage: lay-out.sh ROOT [BASE]
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd)
base=$(cd "${2:-$1}" && pwd)
cd "$1"

# put MODE FILE PATH gives the copy that mode, whatever the checkout's is.
put() { cat "$2" > "$3" && chmod "$1" "$3"; }

# Root runs these, so only root may edit them.
mkdir -p usr/local/bin opt/cassandra/bin opt/cassandra/lib opt/bitnami/scripts/cassandra
put 755 "$here/docker-entrypoint.sh" usr/local/bin/docker-entrypoint.sh
ln -s /usr/local/bin/docker-entrypoint.sh docker-entrypoint.sh
for path in opt/cassandra/bin/cassandra opt/cassandra/bin/cqlsh opt/cassandra/bin/nodetool usr/local/bin/gosu; do
  sed "s/@TOOL@/${path##*/}/" "$here/tool.sh" > "$path"
  chmod 755 "$path"
done
# A login shell resets the PATH.
ln -s /opt/cassandra/bin/cassandra /opt/cassandra/bin/cqlsh /opt/cassandra/bin/nodetool usr/local/bin/
for name in entrypoint.sh run.sh; do
  put 755 "$here/bitnami-entrypoint.sh" "opt/bitnami/scripts/cassandra/$name"
done
# Debian has its own, and there /bin is a link that a folder must not replace.
if [ ! -e "$base/bin/bash" ] && [ ! -L "$base/bin/bash" ]; then
  mkdir -p bin
  ln -s /usr/local/bin/bash bin/bash
fi

# Set-ups are written for Debian's tools. A package that brings the real useradd and groupadd replaces these.
if [ ! -e "$base/usr/sbin/useradd" ] && [ ! -L "$base/usr/sbin" ]; then
  mkdir -p usr/sbin
  put 755 "$here/accounts.sh" usr/sbin/useradd
  put 755 "$here/accounts.sh" usr/sbin/groupadd
fi
for name in cat hostname; do
  case $(readlink "$base/bin/$name") in
    *busybox) put 755 "$here/busybox-extras.sh" "usr/local/bin/$name" ;;
  esac
done

# The originals tell which files have been edited.
originals=usr/share/cassd/originals
mkdir -p etc/cassandra "$originals"
for name in cassandra.yaml cassandra-rackdc.properties cassandra-env.sh logback.xml; do
  put 644 "$here/$name" "etc/cassandra/$name"
done
for name in jvm jvm-server jvm8-server jvm11-server jvm17-server; do
  put 644 "$here/jvm-server.options" "etc/cassandra/$name.options"
done
ln -s /usr/local/bin/cassd usr/share/cassd/java
cp etc/cassandra/* usr/local/bin/docker-entrypoint.sh "$originals/"

# A new named volume gets the mode of the image's folder. Any user may be the server's, and set-ups edit the configuration in place.
mkdir -p var/lib/cassandra/data var/log/cassandra bitnami/cassandra/data home/cassandra/.cassandra docker-entrypoint-initdb.d
chmod -R a+rwX etc/cassandra home/cassandra var/lib/cassandra var/log/cassandra bitnami
# Dockerfiles put scripts that root runs in that home, and no other user may replace them.
chmod +t home/cassandra
ln -s /etc/cassandra opt/cassandra/conf
ln -s /var/lib/cassandra opt/cassandra/data
ln -s /var/log/cassandra opt/cassandra/logs
ln -s /opt/cassandra opt/bitnami/cassandra

# Set-ups put a cqlshrc in root's home, and it serves a container that runs as the image's user too.
mkdir -p root/.cassandra
chmod 711 root root/.cassandra
ln -s /root/.cassandra/cqlshrc home/cassandra/.cassandra/cqlshrc

# add_account FILE ROOT'S OURS puts our line before any other with the number 999, as Alpine's group ping has, so that it gives the name.
add_account() {
  accounts=$(if [ -f "$base/$1" ]; then cat "$base/$1"; else echo "$2"; fi)
  echo "$accounts" | awk -F : -v ours="$3" '
    $3 == 999 && !added { print ours; added = 1 }
    $1 != "cassandra" { print }
    END { if (!added) print ours }' > "$1"
}
add_account etc/passwd root:x:0:0::/root:/bin/sh 'cassandra:*:999:999::/home/cassandra:/bin/bash'
add_account etc/group root:x:0: cassandra:x:999:

# Each module that is linked into the binary, and Go's own library, asks that its licence goes with it.
docs=usr/share/doc/cassd
mkdir -p "$docs"
put 644 "$here/../LICENSE" "$docs/LICENSE"
format='{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}'
modules=$(cd "$here/.." && CGO_ENABLED=0 GOOS=linux go list -buildvcs=false -deps -f "$format" ./cmd/cassd)
printf '%s\n' "go $(go env GOROOT)" "$modules" | sort -u | grep . | while read -r module folder; do
  mkdir -p "$docs/licences/$module"
  find "$folder/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) \
    -exec cp {} "$docs/licences/$module/" \;
  [ -n "$(find "$docs/licences/$module" -maxdepth 1 -type f)" ] || { echo "lay-out.sh: $module has no licence" >&2 && exit 1; }
done
