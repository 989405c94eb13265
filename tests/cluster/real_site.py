"""Runs a site's own slurm.conf, unedited, with a host for each one that it names."""

import ipaddress
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import wait_for
from hosts import OVERRIDES, Network


def read_lines(conf):
    """Each line's settings, by lower-case key. Include lines are not followed."""
    lines = [re.findall(r"(\w+)=(\S+)", line.partition("#")[0])
             for line in conf.read_text().replace("\\\n", "").splitlines()]
    return [{key.lower(): value for key, value in line} for line in lines if line]


def find_controllers(lines, settings):
    listed = [re.fullmatch(r"([^(]+)(?:\((.*)\))?", line["slurmctldhost"]).groups()
              for line in lines if "slurmctldhost" in line]
    return listed or [(settings[name], settings.get(address)) for name, address in
                      (("controlmachine", "controladdr"), ("backupcontroller", "backupaddr"))
                      if name in settings]


def find_nodes(network, lines):
    """Each node's host and address."""
    nodes = {}
    for line in lines:
        if line.get("nodename", "DEFAULT").upper() != "DEFAULT":
            names = network.expand(line["nodename"])
            hosts = network.expand(line["nodehostname"]) if "nodehostname" in line else names
            addresses = network.expand(line["nodeaddr"]) if "nodeaddr" in line else hosts
            nodes |= dict(zip(names, zip(hosts, addresses)))
    return nodes


def give_address(network, name, address):
    """Makes the host if need be. A second address stands for a second network."""
    name = name.partition(".")[0]
    host = network.hosts.get(name) or network.add_host(name)
    try:
        host.run("ip", "address", "replace", f"{ipaddress.ip_address(address)}/32", "dev", "eth0")
    except ValueError:
        with network.hosts_file.open("a") as hosts:
            hosts.write(f"{host.address} {address}\n")
    return host


def run_everywhere(login, nodes):
    """One job on all nodes of each partition, with a task on each."""
    members = {}
    for line in login.run("sinfo", "-haN", "-o", "%R %N").splitlines():
        partition, node = line.split()
        members.setdefault(partition, set()).add(node)
    for partition, names in members.items():
        output = login.complete("srun sh -c 'echo $SLURMD_NODENAME $(hostname)'",
                                "-p", partition, f"-N{len(names)}")
        assert sorted(output.splitlines()) == sorted(
            f"{name} {nodes[name][0].partition('.')[0]}" for name in names), output
    return len(set().union(*members.values()))


def exercise(network, conf, say=print):
    lines = read_lines(conf)
    settings = {key: value for line in lines for key, value in line.items()}
    shutil.copyfile(conf, network.conf)
    (network.directory / "bulkhead.conf").write_text(OVERRIDES)
    controllers = [give_address(network, name, address or name)
                   for name, address in find_controllers(lines, settings)]
    nodes = find_nodes(network, lines)
    agents = [give_address(network, host, address) for host, address in nodes.values()]
    login = network.add_host("bulkhead-login")
    for host in network.all_hosts:
        host.start_munged()
    shared = tempfile.mkdtemp(dir=network.directory)
    for host in controllers:
        if "statesavelocation" in settings:
            host.mount(shared, settings["statesavelocation"])
        host.start_controller()
        controllers[0].await_log("controller", "serving cluster")
    for host in (*agents, login):
        host.start_agent()
    for host in (*agents, login):
        host.await_log("agent", "registered with cluster")
    login.await_nodes()
    assert "with MUNGE" in controllers[0].log("controller")
    say(f"{len(agents)} agents have joined {controllers[0].name}, by MUNGE")
    say(f"jobs have run on {run_everywhere(login, nodes)} nodes")
    if len(controllers) < 2:
        return

    primary, backup = controllers[:2]
    running = login.start("true")
    waiting = login.submit("echo later", f"--dependency=afterok:{running}")
    primary.stop("controller")
    began = time.monotonic()
    backup.await_log("controller", "serving cluster")
    wait_for(lambda: set(login.queue()) == {running, waiting}, "the backup to list both jobs")
    login.await_nodes()
    say(f"{primary.name} was killed; {backup.name} had all nodes {time.monotonic() - began:.1f} s later")
    login.release()
    assert (login.await_end(running), login.await_end(waiting)) == ("COMPLETED", "COMPLETED")
    assert len(login.records("JobID", "-XD", "-j", running)) == 1
    say(f"its jobs have finished, and new ones have run on {run_everywhere(login, nodes)} nodes")


def main(programs, conf):
    with tempfile.TemporaryDirectory(prefix="bulkhead-hosts.", dir="/var/tmp") as directory:
        Path(directory).chmod(0o755)
        network = Network(Path(programs).resolve(), Path(directory))
        try:
            exercise(network, Path(conf))
            for host in network.all_hosts:
                host.shows_logs = False
        finally:
            network.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
