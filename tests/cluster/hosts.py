"""Hosts for tests: each has network, UTS and mount namespaces of its own, and all share a bridge.

The bridge is in a namespace too, so no packet leaves the test. A test file takes the fixture with
`from hosts import network`.
"""

import contextlib
import ipaddress
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE, Cluster, as_user, kill, wait_for

STATE = Path("/var/lib/bulkhead")
SUBNET = ipaddress.ip_network("10.0.0.0/8")
# One machine stands in for hosts of any size.
OVERRIDES = "SlurmdParameters=config_overrides\n"
TWO_NODES = """
ClusterName=test
SlurmctldHost=head
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
KillWait=2
NodeName=n[1-2] CPUs=8 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
"""
# The machine may have no /var/lib/bulkhead to mount on, so /var/lib is made anew, of links.
PREPARE_HOST = """
name=$1 own=$2 hosts=$3
hostname "$name"
mount --bind "$hosts" /etc/hosts
mount --bind "$own/resolv.conf" /etc/resolv.conf 2>/dev/null || true
mount --rbind /var/lib "$own/real-lib"
mount -t tmpfs -o mode=755 none /var/lib
for entry in "$own"/real-lib/*; do
    [ "${entry##*/}" = bulkhead ] || ln -s "$entry" /var/lib/
done
mkdir /var/lib/bulkhead
mount --bind "$own/state" /var/lib/bulkhead
mount -t tmpfs -o mode=755 none /run
echo ready
exec cat
"""
# Mounts a directory at a path that need not exist, in a copy of the deepest directory that does.
GRAFT = """
source=$1 path=$2 copy=$3
parent=$path
while [ ! -d "$parent" ]; do parent=$(dirname "$parent"); done
if [ "$parent" = "$path" ]; then exec mount --bind "$source" "$path"; fi
mount -t tmpfs -o mode=755 --make-unbindable none "$copy"
for entry in "${parent%/}"/*; do
    own=$copy/${entry##*/}
    if [ -L "$entry" ]; then cp -P "$entry" "$own"; continue; fi
    if [ -d "$entry" ]; then mkdir "$own"; elif [ -e "$entry" ]; then : >"$own"; else continue; fi
    mount --rbind "$entry" "$own"
done
mkdir -p "$copy/${path#"$parent"}"
mount --bind "$source" "$copy/${path#"$parent"}"
mount --make-private "$copy"
if [ "$parent" != / ]; then exec mount --rbind "$copy" "$parent"; fi
mkdir "$copy/.old"
pivot_root "$copy" "$copy/.old"
"""


def hold_namespaces(*command):
    """Runs a command that prints a line and then waits for its input to end."""
    holder = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    if holder.stdout.readline() != "ready\n":
        raise OSError(holder.communicate()[1].strip())
    return holder


def configure_links(holder, *lines):
    result = subprocess.run(["nsenter", "-n", "-t", str(holder.pid), "ip", "-batch", "-"],
                            input="\n".join(lines) + "\n", text=True, capture_output=True)
    if result.returncode != 0:
        raise OSError(result.stderr.strip())


class Host(Cluster):
    """`state` is the directory that the host itself sees at /var/lib/bulkhead."""

    def __init__(self, network, name, address):
        directory = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=network.directory))
        directory.chmod(0o755)
        super().__init__(network.programs, directory)
        self.network = network
        self.name = name
        self.address = address
        self.work = network.work
        self.environment |= {"HOME": str(self.work), "BULKHEAD_STATE": str(STATE)}
        self.daemons = {}
        self.shows_logs = True
        for each in (self.state, directory / "real-lib"):
            each.mkdir()
            each.chmod(0o755)
        (directory / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        self.holder = hold_namespaces("unshare", "--net", "--uts", "--mount", "sh", "-ec",
                                      PREPARE_HOST, "-", name, directory, network.hosts_file)
        self._port = f"port{len(network.all_hosts)}"
        configure_links(network.holder,
                        f"link add {self._port} type veth peer name eth0 netns {self.holder.pid}",
                        f"link set {self._port} master hub up")
        configure_links(self.holder, "link set lo up", "link set eth0 addrgenmode none",
                        f"address add {address}/{SUBNET.prefixlen} dev eth0", "link set eth0 up",
                        "route add default dev eth0")

    def spawn(self, *command, user=None, env=None, text=True):
        switch = switch_to(user or self.owner)
        return self._start(*switch, *command, env=env, text=text, stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def _start(self, *command, env=None, **streams):
        words = ("nsenter", "-n", "-u", "-m", "-t", self.holder.pid, "env", "--default-signal",
                 "-C", self.work, *command)
        child = subprocess.Popen([str(word) for word in words], start_new_session=True,
                                 env=self.environment | (env or {}), **streams)
        self._children.append(child)
        return child

    def start_daemon(self, name, *command, user=None, env=None):
        """Returns the process at once. Its output is added to log(name)."""
        with open(self.directory / f"{name}.log", "a") as log:
            self.daemons[name] = self._start(*switch_to(user), *command, env=env,
                                             stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self.daemons[name]

    def _start_bulkhead(self, role, options, conf, **how):
        chosen = ["--conf", self.network.conf] if conf else []
        return self.start_daemon(role, "bulkhead", role, *chosen, *options, **how)

    def start_controller(self, *options, conf=True, **how):
        return self._start_bulkhead("controller", options, conf, **how)

    def start_agent(self, *options, conf=True, **how):
        return self._start_bulkhead("agent", options, conf, **how)

    def start_munged(self):
        """At MUNGE's usual socket, with a key that all hosts share."""
        if not shutil.which("munged", path=self.environment["PATH"]):
            pytest.skip("needs munged")
        key = self.network.directory / "munge.key"
        if not key.exists():
            key.touch(0o600)
            key.write_bytes(os.urandom(128))
        self.run("mkdir", "-m", "755", "/run/munge")
        self.start_daemon("munged", "munged", "--foreground", "--force", f"--key-file={key}",
                          "--pid-file=/run/munge/pid", "--seed-file=/run/munge/seed")
        wait_for(lambda: self.attempt("munge", "-n").returncode == 0, "munged to answer")

    def mount(self, directory, path):
        """Shows the host a directory at any path, and changes nothing on the machine."""
        self.run("sh", "-ec", GRAFT, "-", directory, path, tempfile.mkdtemp(dir=self.directory))

    def stop(self, name, how=signal.SIGKILL):
        """Ends the daemon that start_controller() or start_agent() has started last."""
        self.daemons[name].send_signal(how)
        return self.daemons[name].wait(PATIENCE)

    def log(self, name):
        return (self.directory / f"{name}.log").read_text(errors="replace")

    def await_log(self, name, text, count=1):
        def has_said_it():
            is_running = self.daemons[name].poll() is None
            if self.log(name).count(text) >= count:
                return True
            assert is_running, f"the {name} of {self.name} has ended:\n{self.log(name)}"
            return False
        wait_for(has_said_it, f"the {name} of {self.name} to say '{text}'")

    def node_states(self):
        """As sinfo prints them, by node; empty while the controller cannot be reached."""
        result = self.attempt("sinfo", "-hN", "-o", "%N %T")
        return dict(line.split() for line in result.stdout.splitlines())

    def await_nodes(self, *names):
        """Waits until these nodes, or all, have an agent and are fit for jobs."""
        def are_up():
            states = self.node_states()
            return states and all(states.get(name) in ("idle", "mixed", "allocated")
                                  for name in names or states)
        wait_for(are_up, f"the nodes {names or ''} to come up")

    def cut(self):
        """Packets to and from this host vanish, and nobody is told."""
        configure_links(self.network.holder, f"link set {self._port} nomaster")

    def mend(self):
        configure_links(self.network.holder, f"link set {self._port} master hub")

    def processes(self):
        """All that is in this host's network namespace, by id, with their names."""
        own = os.readlink(f"/proc/{self.holder.pid}/ns/net")
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == own and int(entry.name) != self.holder.pid:
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
        return found

    def power_off(self):
        """Kills every process of the host."""
        while processes := self.processes():
            for pid in processes:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
            # A spawner may have continued its keepers, which must not see their jobs die.
            turns = {"bulkhead-spawn": 0, "bulkhead-keeper": 1}
            for pid in sorted(processes, key=lambda pid: turns.get(processes[pid], 2)):
                kill(pid)

    def close(self):
        self.power_off()
        for child in self._children:
            child.wait()
        for listing in self.state.glob("nodes/*/cgroups"):
            for root in set(listing.read_text().split()):
                remove_cgroups(root)
        for log in sorted(self.directory.glob("*.log")) if self.shows_logs else ():
            print(f"--- {self.name}: {log.name}\n{log.read_text(errors='replace')[-3000:]}")
        self.holder.communicate()


def switch_to(user):
    return as_user(user) if user else []


def remove_cgroups(root):
    def is_gone():
        for path, _, _ in os.walk(root, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(path)
        return not os.path.exists(root)
    wait_for(is_gone, f"the cgroup {root} to empty")


class Network:
    def __init__(self, programs, directory):
        self.programs = programs
        self.directory = directory
        self.work = directory / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        self.conf = directory / "slurm.conf"
        self.key = directory / "bulkhead.key"
        self.hosts_file = directory / "hosts"
        self.hosts_file.write_text("127.0.0.1 localhost\n")
        self.hosts_file.chmod(0o644)
        self.hosts = {}
        self.all_hosts = []
        self.holder = hold_namespaces("unshare", "--net", "sh", "-c", "echo ready; exec cat")
        configure_links(self.holder, "link add name hub type bridge", "link set hub up")

    def __getitem__(self, name):
        return self.hosts[name]

    def add_host(self, name, address=None):
        """A second host of the same name is in no hosts file."""
        host = Host(self, name, address or str(SUBNET[len(self.all_hosts) + 1]))
        self.all_hosts.append(host)
        if self.hosts.setdefault(name, host) is host:
            with self.hosts_file.open("a") as hosts:
                hosts.write(f"{host.address} {name}\n")
        return host

    def configure(self, conf, overrides=True):
        """Writes the slurm.conf that all hosts see, and a cluster key unless there is one."""
        self.conf.write_text(conf + "\n" + (OVERRIDES if overrides else ""))
        self.conf.chmod(0o644)
        if not self.key.exists():
            subprocess.run([self.programs / "bulkhead", "keygen", self.key], check=True,
                           stdout=subprocess.DEVNULL)
        return self.conf

    def expand(self, hostlist):
        return subprocess.run([self.programs / "scontrol", "show", "hostnames", hostlist],
                              check=True, capture_output=True, text=True).stdout.split()

    def start(self, conf=TWO_NODES, logins=()):
        """Starts a host for each SlurmctldHost, NodeName and login, unless add_host() has made it,
        and their daemons. Returns the first login host, or else the first controller's, when all
        nodes are up. Commands on a controller's host need that controller to be running."""
        self.configure(conf)
        controllers = re.findall(r"^\s*SlurmctldHost=([\w.-]+)", conf, re.MULTILINE)
        nodes = [node for names in re.findall(r"^\s*NodeName=(\S+)", conf, re.MULTILINE)
                 if names != "DEFAULT" for node in self.expand(names)]
        for name in (*controllers, *nodes, *logins):
            if name not in self.hosts:
                self.add_host(name)
        for name in controllers:
            self[name].start_controller()
            if name == controllers[0]:
                self[name].await_log("controller", "serving cluster")
        for name in (*nodes, *logins):
            self[name].start_agent()
        for name in (*nodes, *logins):
            self[name].await_log("agent", "registered with cluster")
        first = self[(*logins, *controllers)[0]]
        first.await_nodes()
        return first

    def close(self):
        with contextlib.ExitStack() as steps:
            steps.callback(self.holder.communicate)
            for host in self.all_hosts:
                steps.callback(host.close)


@pytest.fixture
def network(programs):
    with tempfile.TemporaryDirectory(prefix="bulkhead-test.", dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        try:
            made = Network(programs, Path(directory))
        except OSError as error:
            pytest.skip(f"needs root, to make network namespaces and a bridge: {error}")
        yield made
        made.close()
