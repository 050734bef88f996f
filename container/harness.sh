# shellcheck shell=bash
# Sourced by check, in-image and try.py: building the image, and running things in it. It shares their variables.
# shellcheck disable=SC2154,SC2034

# lay_out_base FOLDER stands BusyBox and bash in for Alpine's bash image.
lay_out_base() {
  local applet
  mkdir -p "$1"/{bin,usr/bin,usr/local/bin,etc}
  mkdir -m 1777 "$1/tmp"
  mkdir -m 700 "$1/root"
  cp /bin/busybox "$1/bin/"
  for applet in $(/bin/busybox --list); do [ "$applet" = busybox ] || ln -s busybox "$1/bin/$applet"; done
  ln -s /bin/busybox "$1/usr/bin/env"
  cp /bin/bash-static "$1/usr/local/bin/bash"
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false > "$1/etc/passwd"
  printf '%s\n' root:x:0: ping:x:999: nogroup:x:65534: > "$1/etc/group"
}

# build_image NAME [FOLDER] builds the Dockerfile on that stand-in, or on the base in a folder. The build stage borrows this
# machine's Go and its caches.
build_image() {
  local builder runtime
  builder=$(buildah from scratch) runtime=$(buildah from scratch)
  lay_out_base "$(buildah mount "$builder")"
  if [ -n "${2-}" ]; then cp -a "$2/." "$(buildah mount "$runtime")"; else lay_out_base "$(buildah mount "$runtime")"; fi
  buildah config --env PATH=/usr/local/go/bin:/bin --env GOCACHE=/go/cache --env GOMODCACHE=/go/mod --env GOPROXY=off "$builder"
  buildah commit -q --rm "$builder" stand-in-build > /dev/null
  buildah commit -q --rm "$runtime" stand-in-runtime > /dev/null

  # BuildKit sets the first two itself. Debian's buildah does not, and unlike Docker takes no platform without an architecture.
  buildah build -q --pull-never -t "$1" \
    --build-arg "BUILDPLATFORM=linux/$(go env GOARCH)" --build-arg "TARGETARCH=$(go env GOARCH)" --build-arg VERSION=check \
    --build-arg BUILD_IMAGE=localhost/stand-in-build --build-arg RUNTIME_IMAGE=localhost/stand-in-runtime \
    -v "$(go env GOROOT):/usr/local/go:ro" -v "$(go env GOCACHE):/go/cache" -v "$(go env GOMODCACHE):/go/mod:ro" . > /dev/null
}

read_image() {
  mapfile -t entrypoint < <(setting '{{range .Docker.Config.Entrypoint}}{{println .}}{{end}}')
  mapfile -t default_command < <(setting '{{range .Docker.Config.Cmd}}{{println .}}{{end}}')
  healthcheck=$(setting '{{index .Docker.Config.Healthcheck.Test 1}}')
}

setting() { buildah inspect --type image --format "$1" cassd | sed '/^$/d'; }

new_container() {
  stop
  [ -z "${container-}" ] || buildah rm "$container" > /dev/null
  container=$(buildah from --pull-never cassd)
  # Given both the image's VOLUME and a -v for that path, buildah mounts either at random.
  buildah config --volume /var/lib/cassandra- "$container"
  rootfs=$(buildah mount "$container")
  options=()
}

# launch OPTION... [-- ARGUMENT...] runs a new container's entry point in the background, as `docker run -d` does.
launch() {
  new_container
  while [ $# -gt 0 ] && [ "$1" != -- ]; do options+=("$1") && shift; done
  if [ $# -gt 0 ]; then shift; else set -- "${default_command[@]}"; fi
  install -m 666 /dev/null "$rootfs/tmp/log"
  # With chroot isolation a process has the same ID inside and out.
  # shellcheck disable=SC2016
  inside sh -c 'echo $$ > /tmp/pid && exec "$@" >> /tmp/log 2>&1' sh "${entrypoint[@]}" "$@" 2> "$work/buildah.log" &
  server=$!
}

start() {
  launch "$@"
  awaits 'Startup complete'
}

stop() {
  if [ -n "$server" ] && kill -0 "$server" 2> /dev/null; then kill "$(cat "$rootfs/tmp/pid")" 2> /dev/null; wait "$server"; fi || true
  server=
}

logged() { grep -F -- "$1" "$rootfs/tmp/log"; }

awaits() {
  for _ in {1..600}; do
    kill -0 "$server" 2> /dev/null || break
    logged "$1" > /dev/null && return
    sleep 0.05
  done
  logged "$1" > /dev/null || { cat "$rootfs/tmp/log" "$work/buildah.log" >&2 && return 1; }
}

# buildah can lose the output of a process that ends quickly, so output that matters goes to a file in the container.
inside() { buildah run "${options[@]}" "$container" -- "$@" < /dev/null; }

# prints TEXT COMMAND... is true if the command succeeds in the container, and its output has the text.
prints() {
  # shellcheck disable=SC2016
  inside sh -c 'exec "$@" > /tmp/output' sh "${@:2}" && cat "$rootfs/tmp/output" && grep -qF -- "$1" "$rootfs/tmp/output"
}

check() {
  if "${@:2}" &> "$work/output"; then
    passes=$((passes + 1)) && echo "ok    $1"
  else
    failures=$((failures + 1)) && echo "FAIL  $1" && sed 's/^/      /' "$work/output"
  fi
}
