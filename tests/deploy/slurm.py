"""Debian's slurmctld, slurmd and munged, on hosts that have their own network, processes, mounts and name."""

import contextlib
import subprocess

import debian
import psutil
from cluster import PATIENCE, wait_until

PACKAGES = "slurmctld slurmd slurm-client munge"
CONFIGURATION = """
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={nodes} CPUs=1 RealMemory=1000
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    """The first host of the network is the head, and the others are the nodes n1, n2.."""

    def __init__(self, folder, network, path):
        self.folder, self.network, self.programs = folder, network, debian.unpacked(PACKAGES)
        self.names = ["head", *(f"n{index}" for index in range(1, len(network.namespaces)))]
        self.environment = {"PATH": f"{path}:/usr/sbin:/usr/bin:/sbin:/bin", "SLURM_CONF": f"{folder}/slurm.conf"}
        self._hosts = {}
        for daemon in self.programs.glob("usr/sbin/*-wlm"):  # installing would make these links
            with contextlib.suppress(FileExistsError):
                daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)

    def __enter__(self):
        nodes = self.names[1:]
        (self.folder / "slurm.conf").write_text(CONFIGURATION.format(folder=self.folder, nodes=",".join(nodes)))
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # none is used, and this one asks least
        names = ("socket", "key-file", "seed-file", "pid-file", "log-file")
        files = " ".join(f"--{name}={self.folder}/munge.{name}" for name in names)
        munge = f"mungekey --keyfile={self.folder}/munge.key-file && munged --force {files}"
        try:
            self._boot("head", f"{munge} && slurmctld -D")
            self._wait_until((self.folder / "slurmctld.pid").exists, "slurmctld")
            for name in nodes:
                self._boot(name, "slurmd -D")
            self._wait_until(lambda: self.run("sinfo", "-h", "-o", "%D %t") == f"{len(nodes)} idle\n", "idle nodes")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self._hosts):
            self.power_off(name)
            print(f"---- {name}\n{(self.folder / f'{name}.log').read_text()[-3000:]}")

    def _wait_until(self, condition, what):
        def check():
            assert all(host.poll() is None for host in self._hosts.values()), "a daemon has ended"
            return condition()

        wait_until(check, what)

    def _boot(self, name, script):
        """As on Debian, a host's own name stands for a loopback address."""
        addresses = dict(zip(self.names, self.network.addresses, strict=True)) | {name: "127.0.1.1"}
        hosts = self.folder / f"{name}.hosts"
        hosts.write_text("127.0.0.1 localhost\n" + "".join(f"{at} {host}\n" for host, at in addresses.items()))
        steps = [debian.overlay_command(self.programs), f"mount --bind {hosts} /etc/hosts", f"hostname {name}", script]
        enter = ["ip", "netns", "exec", self.network.namespaces[self.names.index(name)]]
        isolate = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (self.folder / f"{name}.log").open("w") as log:
            line = [*enter, *isolate, "bash", "-c", " && ".join(steps) + " & wait"]
            self._hosts[name] = subprocess.Popen(line, env=self.environment, cwd=self.folder, stdout=log, stderr=log)

    def power_off(self, name):
        """The kernel ends all of a host's processes with its first."""
        host = self._hosts.pop(name)
        host.kill()
        host.wait()

    def processes(self, host, name):
        found = []
        for process in psutil.Process(self._hosts[host].pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if process.name() == name and process.status() != psutil.STATUS_ZOMBIE else []
        return found

    def run(self, *words, folder=None):
        """A command on the head."""
        (first,) = psutil.Process(self._hosts["head"].pid).children()
        enter = ["nsenter", f"--target={first.pid}", "--mount", "--net", "--uts", f"--wdns={folder or self.folder}"]
        return subprocess.check_output([*enter, *map(str, words)], env=self.environment, text=True, timeout=PATIENCE)
