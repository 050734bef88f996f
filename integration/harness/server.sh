# shellcheck shell=bash
# Sourced by the checks that need a real cassd process. It builds the binary in $work, a folder that goes at exit.
# $host is the loopback address for their servers; CHECK_HOST sets it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
export host=${CHECK_HOST:-127.0.0.1}
server=
trap 'stop_cassd; rm -rf "$work"' EXIT
(cd "$root" && go build -buildvcs=false -o "$work/cassd" ./cmd/cassd)

# build_load builds the load generator as $work/load.
build_load() { (cd "$root" && go build -buildvcs=false -o "$work/load" ./integration/benchmarks/load); }

# start_cassd FLAG... starts an empty server.
start_cassd() { start_process --memory "$@"; }

# start_process ARGUMENT... returns once cassd is ready, in place of any earlier one, and sets $port and $server, its process.
start_process() {
  stop_cassd
  : > "$work/cassd.log"
  "$work/cassd" "$@" 2>> "$work/cassd.log" &
  server=$!
  for _ in {1..300}; do
    if grep -q 'Startup complete' "$work/cassd.log"; then
      port=$(sed -n 's/.*listening for CQL clients" address=[^ ]*:\([0-9]*\).*/\1/p' "$work/cassd.log")
      export port
      return
    fi
    kill -0 "$server" 2> /dev/null || break
    sleep 0.1
  done
  cat "$work/cassd.log" >&2
  return 1
}

stop_cassd() {
  if [ -n "$server" ] && kill "$server" 2> /dev/null; then wait "$server"; fi
  server=
}
