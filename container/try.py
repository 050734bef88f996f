#!/usr/bin/env python3
"""Tries a set-up against the image without a Docker engine: derived Dockerfiles, mounts, variables, commands and health checks.

Each container has its own first process and its own network, on which the others find it by its name. The network leads
nowhere else. The tool needs root, buildah and iproute2, and keeps its files in $CASSD_TRY, or else in /tmp/cassd-try.

  container/try.py build
  container/try.py derive mine path/to/Dockerfile path/to/context
  container/try.py run -e CASSANDRA_DC=dc1 -v data:/var/lib/cassandra db mine
  container/try.py healthy db 'cqlsh -e "describe keyspaces"'
  container/try.py run client cassd cqlsh db -e 'describe cluster'
  container/try.py wait client
  container/try.py clean
"""

import argparse
import ctypes
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

HOME = Path(os.environ.get("CASSD_TRY", "/tmp/cassd-try")).absolute()
BUILDAH = ["buildah", "--root", f"{HOME}/storage", "--runroot", f"{HOME}/run", "--storage-driver", "vfs"]
HUB = f"cassd-{zlib.crc32(bytes(HOME)):08x}"
SELF = [sys.executable, os.path.abspath(__file__)]
PATIENCE_SECONDS = 30
PR_CAPBSET_DROP = 24


@dataclass
class Container:
    """What `run` has settled, for the commands that follow."""

    name: str
    root: str
    command: list[str]
    environment: dict[str, str]
    user: str
    workdir: str
    mounts: list[str]  # each SOURCE:TARGET:MODE, where the source tmpfs is one
    healthcheck: list[str]
    read_only: bool
    cap_drop: bool

    def file(self, kind: str) -> Path:
        return HOME / f"{self.name}.{kind}"

    def first_process(self) -> int | None:
        """Returns the ID that this machine knows it by, if it is running."""
        if self.file("exit").exists() or not self.file("pid").exists():
            return None
        return int(self.file("pid").read_text())


def load(name: str) -> Container:
    return Container(**json.loads((HOME / f"{name}.json").read_text()))


def call(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def await_truth(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def offline(script: str, *arguments: str) -> int:
    """Runs bash on a network of its own, since a build may start a server."""
    prelude = f'ip link set lo up; buildah() {{ command {shlex.join(BUILDAH)} "$@"; }}; '
    environment = os.environ | {"BUILDAH_ISOLATION": "chroot", "BUILDAH_FORMAT": "docker"}
    return subprocess.call(["unshare", "--net", "bash", "-ec", prelude + script, "try", *arguments], env=environment)


def build(options: argparse.Namespace) -> int:
    base = os.path.abspath(options.base) if options.base else ""
    return offline('cd "$1"; source container/harness.sh; build_image cassd "$2"', str(Path(__file__).absolute().parent.parent), base)


def derive(options: argparse.Namespace) -> int:
    dockerfile = HOME / "Dockerfile"
    dockerfile.write_text(re.sub(r"(?im)^(FROM\s+(--\S+\s+)?)\S*cassandra\S*", r"\1cassd", Path(options.dockerfile).read_text()))
    return offline('buildah build --pull-never "$@"', "-t", options.image, "-f", str(dockerfile), *options.more, options.context)


def within(root: str, path: str) -> Path:
    """Follows a path's links as a process with that root would."""
    found, names = Path(root), path.split("/")
    while names:
        name = names.pop(0)
        found = found.parent if name == ".." else found / name
        if found.is_symlink():
            target = os.readlink(found)
            found, names = Path(root) if target.startswith("/") else found.parent, target.split("/") + names
    return found


def prepare_mount(root: str, volume: str) -> str:
    """Makes a mount's source as Docker does: a named volume is a copy of the image's folder, and a missing folder is root's."""
    source, target, mode = [*volume.split(":"), "rw"][:3]
    if "/" not in source and source != ".":
        source, original = f"{HOME}/volumes/{source}", within(root, target)
        if not os.path.exists(source) and original.is_dir():
            call("cp", "-a", original, source)
    if not os.path.exists(source):
        os.makedirs(source, 0o755)
    return f"{os.path.abspath(source)}:{target}:{mode}"


def connect(name: str, aliases: list[str]) -> None:
    hosts, network = HOME / "hosts", f"{HUB}-{name}"
    if not hosts.exists():
        call("ip", "netns", "add", HUB)
        call("ip", "-n", HUB, "link", "add", "hub", "up", "type", "bridge")
        hosts.write_text("127.0.0.1 localhost\n")
    if os.path.exists(f"/run/netns/{network}"):
        return
    number = len(hosts.read_text().splitlines()) + 1
    call("ip", "netns", "add", network)
    call("ip", "-n", HUB, "link", "add", f"port{number}", "up", "master", "hub", "type", "veth", "peer", "eth0", "netns", network)
    call("ip", "-n", network, "address", "add", f"192.0.2.{number}/24", "dev", "eth0")
    for device in "lo", "eth0":
        call("ip", "-n", network, "link", "set", device, "up")
    with hosts.open("a") as file:
        file.write(f"192.0.2.{number} {' '.join([name, *aliases])}\n")


def run(options: argparse.Namespace) -> int:
    if (HOME / f"{options.name}.json").exists():
        stop(options)
        call(*BUILDAH, "rm", options.name)
    image = json.loads(call(*BUILDAH, "inspect", "--type", "image", options.image))["Docker"]["config"]
    root = call(*BUILDAH, "mount", call(*BUILDAH, "from", "--pull-never", "--name", options.name, options.image))
    command = (image.get("Entrypoint") or []) + (options.command or image.get("Cmd") or [])
    if options.entrypoint is not None:
        command = shlex.split(options.entrypoint) + options.command
    named = [volume.split(":")[1].rstrip("/") for volume in options.volume] + options.tmpfs
    unnamed = [f"{time.time_ns()}-{i}:{path}" for i, path in enumerate(image.get("Volumes") or []) if path not in named]
    mounts = [prepare_mount(root, volume) for volume in unnamed + options.volume] + [f"tmpfs:{path}:rw" for path in options.tmpfs]
    test = (image.get("Healthcheck") or {}).get("Test") or ["CMD", "true"]
    container = Container(
        name=options.name,
        root=root,
        command=command,
        environment=dict(pair.split("=", 1) for pair in [f"HOSTNAME={options.name}", *image["Env"], *options.env]),
        user=options.user or image.get("User") or "root",
        workdir=image.get("WorkingDir") or "/",
        mounts=sorted(mounts, key=lambda mount: mount.split(":")[1]),
        healthcheck=["sh", "-c", test[1]] if test[0] == "CMD-SHELL" else test[1:],
        read_only=options.read_only,
        cap_drop=options.cap_drop_all,
    )
    container.file("json").write_text(json.dumps(asdict(container)))
    container.file("log").write_text("")
    connect(container.name, options.alias)
    return start(options)


def start(options: argparse.Namespace) -> int:
    container = load(options.name)
    for kind in "pid", "exit":
        container.file(kind).unlink(missing_ok=True)
    namespaces = ["nsenter", f"--net=/run/netns/{HUB}-{container.name}", "unshare", "--mount", "--pid", "--uts", "--fork"]
    keeper = ["sh", "-c", '"$@"; echo $? > "$0.new"; mv "$0.new" "$0"', str(container.file("exit"))]
    with container.file("log").open("a") as log:
        command = [*keeper, *namespaces, *SELF, "boot", container.name]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    return 0 if await_truth(lambda: container.file("pid").exists() or container.file("exit").exists()) else 1


def mount(root: str, source: str, path: str, mode: str) -> None:
    target = within(root, path)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source in ("proc", "tmpfs") or os.path.isdir(source):
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    kind = ["-t", source, "-o", "noexec"] if source in ("proc", "tmpfs") else ["--bind", "-o", "ro" if "ro" in mode else "rw"]
    call("mount", *kind, source, target)


def boot(options: argparse.Namespace) -> int:
    """Is the container's first process, until it has made the mounts."""
    container = load(options.name)
    socket.sethostname(container.name)  # the command would refuse an underscore
    call("mount", "--bind", container.root, container.root)
    usual = ["proc:/proc:rw", "tmpfs:/dev:rw", "tmpfs:/dev/shm:rw", f"{HOME}/hosts:/etc/hosts:ro"]
    for line in usual + [f"/dev/{name}:/dev/{name}:rw" for name in ("null", "zero", "random", "urandom")] + container.mounts:
        mount(container.root, *line.split(":"))
    for name, target in ("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2"):
        os.symlink(f"/proc/self/fd/{target}", f"{container.root}/dev/{name}")
    if container.read_only:
        call("mount", "-o", "remount,bind,ro", container.root)
    container.file("pid.new").write_text(os.readlink("/proc/self"))
    container.file("pid.new").rename(container.file("pid"))
    return enter(container, container.user, container.command)


def look_up(path: str, key: str) -> list[str]:
    lines = [line.split(":") for line in Path(path).read_text().splitlines()]
    return next((fields for fields in lines if key in (fields[0], fields[2])), [key, "", key, "0", "", "/"])


def enter(container: Container, user: str, command: list[str]) -> int:
    """Replaces this process, which is in the container's namespaces, with a command."""
    prctl, search = ctypes.CDLL(None).prctl, os.get_exec_path(container.environment)
    os.chroot(container.root)
    os.chdir(container.workdir)
    name, _, group = user.partition(":")
    account = look_up("/etc/passwd", name)
    for capability in range(64 if container.cap_drop else 0):
        prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    os.setgroups([])
    os.setgid(int(look_up("/etc/group", group)[2] if group else account[3]))
    os.setuid(int(account[2]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = shutil.which(command[0], path=":".join(search)) or command[0]
    os.execve(program, command, {"HOME": account[5]} | container.environment)


def join(options: argparse.Namespace) -> int:
    return enter(load(options.name), options.user, options.command)


def exec_command(container: Container, user: str, command: list[str]) -> list[str]:
    process = container.first_process()
    if process is None:
        sys.exit(f"{container.file('log').read_text()[-2000:]}{container.name} is not running")
    namespaces = ["nsenter", f"--target={process}", "--mount", "--pid", "--uts", "--net"]
    return [*namespaces, *SELF, "join", "--user", user or container.user, container.name, *command]


def execute(options: argparse.Namespace) -> int:
    return subprocess.call(exec_command(load(options.name), options.user, options.command))


def healthy(options: argparse.Namespace) -> int:
    container = load(options.name)
    check = ["sh", "-c", *options.command] if len(options.command) == 1 else options.command or container.healthcheck

    def passes() -> bool:
        return subprocess.run(exec_command(container, "", check), stdin=subprocess.DEVNULL, capture_output=True).returncode == 0

    return 0 if await_truth(passes) else subprocess.call(exec_command(container, "", check), stdin=subprocess.DEVNULL)


def logs(options: argparse.Namespace) -> int:
    print(load(options.name).file("log").read_text(errors="replace"), end="")
    return 0


def wait(options: argparse.Namespace) -> int:
    status = load(options.name).file("exit")
    has_ended = await_truth(status.exists)
    logs(options)
    return int(status.read_text()) if has_ended else 124


def stop(options: argparse.Namespace) -> int:
    container = load(options.name)
    for number, seconds in (signal.SIGTERM, 2), (signal.SIGKILL, PATIENCE_SECONDS):
        process, deadline = container.first_process(), time.monotonic() + seconds
        if process is not None:
            os.kill(process, number)
        while container.first_process() is not None and time.monotonic() < deadline:
            time.sleep(0.02)
    return 0


def clean(_: argparse.Namespace) -> int:
    for file in HOME.glob("*.json"):
        stop(argparse.Namespace(name=file.stem))
        call(*BUILDAH, "rm", file.stem)
        for own in HOME.glob(f"{file.stem}.*"):
            own.unlink()
    for network in Path("/run/netns").glob(f"{HUB}*"):
        call("ip", "netns", "delete", network.name)
    (HOME / "hosts").unlink(missing_ok=True)
    shutil.rmtree(HOME / "volumes")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, action: Callable[[argparse.Namespace], int], summary: str, *positionals: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary) if summary else commands.add_parser(name)
        command.set_defaults(action=action)
        for positional in positionals:
            command.add_argument(positional, nargs=argparse.REMAINDER if positional in ("command", "more") else None)
        return command

    add("build", build, "build the image cassd from this checkout").add_argument("--base", help="a folder with the base's files")
    add("derive", derive, "build a Dockerfile, with cassd in the place of any Cassandra", "image", "dockerfile", "context", "more")
    running = add("run", run, "start a new container in the background; options come before its name", "name", "image", "command")
    for flags in ("-e", "--env"), ("-v", "--volume"), ("--tmpfs",), ("--alias",):
        running.add_argument(*flags, action="append", default=[])
    running.add_argument("--user")
    running.add_argument("--entrypoint")
    running.add_argument("--read-only", action="store_true")
    running.add_argument("--cap-drop-all", action="store_true")
    add("exec", execute, "run a command in a container", "name", "command").add_argument("--user")
    add("healthy", healthy, "wait until a shell line, a command or else the image's HEALTHCHECK passes", "name", "command")
    add("logs", logs, "print a container's output", "name")
    add("wait", wait, "wait for a container to end, print its output, and exit as it did", "name")
    add("stop", stop, "stop a container", "name")
    add("start", start, "start a stopped container again", "name")
    add("clean", clean, "remove the containers, the volumes and the network, and keep the images")
    add("boot", boot, "", "name")
    add("join", join, "", "name", "command").add_argument("--user")
    options = parser.parse_args()
    (HOME / "volumes").mkdir(parents=True, exist_ok=True)
    return int(options.action(options))


if __name__ == "__main__":
    sys.exit(main())
