"""Stands in for a container runtime. As a program, it becomes the container that a JSON file describes."""

import ctypes
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

PR_SET_NO_NEW_PRIVS = 38
DOCKERFILE = Path(__file__).parents[2] / "deploy/image/Dockerfile"


def image_settings():
    """What the Dockerfile's last stage sets, under the names of an image's configuration."""
    stage = DOCKERFILE.read_text().rsplit("\nFROM ", 1)[1]
    lines = dict(line.split(" ", 1) for line in stage.splitlines()[1:])
    return {
        "Env": lines["ENV"].split(),
        "User": lines["USER"],
        "WorkingDir": lines["WORKDIR"],
        "Entrypoint": json.loads(lines["ENTRYPOINT"]),
    }


def start(folder, namespace, log, **description):
    """Returns a process whose only child is the container's process 1."""
    (folder / "container.json").write_text(json.dumps(description, default=str))
    isolate = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--fork"]
    line = ["ip", "netns", "exec", namespace, *isolate, sys.executable, "-S", __file__, folder / "container.json"]
    return subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def mount(*words):
    subprocess.run(["mount", *words], check=True)


def make_root(folder, image, mounts, cgroup):
    """The image, read-only. The cgroup's files lie over a real mount, so they are found as real ones are."""
    points, root = folder / "points", folder / "root"
    root.mkdir(exist_ok=True)
    for path in ["/proc", "/dev", "/sys/fs/cgroup", *(target for source, target, _ in mounts if Path(source).is_dir())]:
        Path(f"{points}{path}").mkdir(parents=True, exist_ok=True)
    for source, target, _ in mounts:
        if Path(source).is_file():
            Path(f"{points}{target}").parent.mkdir(parents=True, exist_ok=True)
            Path(f"{points}{target}").touch()
    mount("-t", "overlay", "overlay", "-o", f"ro,lowerdir={points}:{image}", root)
    mount("-t", "proc", "proc", root / "proc")
    mount("--bind", "/dev", root / "dev")
    mount("-t", "cgroup2", "-o", "ro", "cgroup2", root / "sys/fs/cgroup")
    mount("-t", "tmpfs", "tmpfs", root / "sys/fs/cgroup")
    for name, text in cgroup.items():
        (root / "sys/fs/cgroup" / name).write_text(f"{text}\n")
    for source, target, read_only in mounts:
        mount("--bind", "-o", "ro" if read_only else "rw", source, f"{root}{target}")
    return root


def become(folder, image, mounts, cgroup, hostname, user, group, groups, directory, command, environment):
    os.umask(0o022)
    socket.sethostname(hostname)
    libc = ctypes.CDLL(None)
    os.get_exec_path()  # it imports a module, which is out of reach after chroot
    os.chroot(make_root(folder, image, mounts, cgroup))
    os.chdir(directory)
    os.setgroups(groups)
    os.setgid(group)
    os.setuid(user)
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    become(Path(sys.argv[1]).parent, **json.loads(Path(sys.argv[1]).read_text()))
