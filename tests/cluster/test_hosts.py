"""A cluster whose daemons are on different hosts."""

import signal

from harness import BLOCK, ONE_NODE, is_alive, wait_for
from hosts import TWO_NODES, network  # noqa: F401


def test_jobs_run_on_other_hosts_and_name_the_host_that_they_came_from(network):
    login = network.start(TWO_NODES + "PartitionName=inner Nodes=ALL AllocNodes=head\n",
                          logins=["login"])
    assert login.node_states() == {"n1": "idle", "n2": "idle"}
    assert login.complete("hostname; echo $SLURM_SUBMIT_HOST", "-w", "n2") == "n2\nlogin\n"
    assert sorted(login.run("srun", "-N2", "hostname").split()) == ["n1", "n2"]
    assert login.run("srun", "printenv", "SLURM_LAUNCH_NODE_IPADDR").strip() == login.address
    assert "denied" in login.refusal("sbatch", "-p", "inner", "--wrap", "true", user="nobody")
    head = network["head"]
    head.await_nodes()
    assert head.complete("echo $SLURM_SUBMIT_HOST", "-p", "inner", user="nobody") == "head\n"

    salloc = login.spawn("salloc", "sh", "-c", f"echo $SLURM_JOB_ID; {BLOCK}")
    job = salloc.stdout.readline().strip()
    salloc.kill()
    assert login.await_end(job) != "COMPLETED"


def test_jobs_outlive_a_restart_of_each_daemon(network):
    head = network.start()
    job = head.start("true", "-N2")
    companion = head.daemon_pid("agent-head")
    head.stop("controller")
    wait_for(lambda: not is_alive(companion), "the controller's own agent to end with it")
    for node in ("n1", "n2"):
        assert network[node].stop("agent", signal.SIGTERM) == 0
        network[node].start_agent(conf=False)
    head.start_controller(conf=False)
    head.await_nodes()

    companion = head.daemon_pid("agent-head")
    head.start_agent()
    head.await_log("agent", "registered")
    assert not is_alive(companion)
    head.release()
    assert head.await_end(job) == "COMPLETED"
    assert len(head.records("JobID", "-XD", "-j", job)) == 1


def test_an_agent_fetches_its_configuration_and_nodes_come_and_go_with_jobs_running(network):
    (network.directory / "more.conf").write_text("AccountingStoragePass=secret\nMinJobAge=77\n")
    conf = TWO_NODES + f"Include {network.directory}/more.conf\n"
    head = network.start(conf)
    staying, leaving = head.start("true", "-w", "n1"), head.start("true", "-w", "n2")
    spare = network.add_host("spare")
    spare.start_agent("--key", network.key, conf=False, env={"SLURM_CONF_SERVER": "head"})
    spare.await_log("agent", "as a login host")
    assert (spare.state / "fetched/more.conf").read_text().strip() == "MinJobAge=77"
    assert '"nodes": 2' in spare.run("bulkhead", "check", spare.state / "fetched/slurm.conf", "--json")

    network.configure(conf.replace("n[1-2]", "n1,new NodeHostname=n1,spare"))
    spare.run("scontrol", "reconfigure")
    head.await_nodes("new")
    assert spare.complete("hostname; echo $SLURMD_NODENAME", "-w", "new") == "spare\nnew\n"
    assert "NodeHostname" in (spare.state / "fetched/slurm.conf").read_text()
    assert set(head.node_states()) == {"n1", "new"}
    wait_for(lambda: network["n2"].daemons["agent"].poll(), "the agent of n2 to give up")
    assert "no node 'n2'" in network["n2"].log("agent")
    head.release()
    assert head.await_end(staying) == "COMPLETED"
    assert head.records("State", "-XD", "-j", leaving)[0] == ["NODE_FAIL"]

    network.configure(conf + "SlurmctldPort=7000\n")
    assert "restart them" in head.refusal("scontrol", "reconfigure")


def test_a_second_host_cannot_take_a_nodes_name_while_the_first_is_there(network):
    head = network.start()
    twin = network.add_host("twin")
    twin.start_agent("--node", "n1")
    clash = f"both n1 ({network['n1'].address}) and twin ({twin.address}) claim to be n1"
    twin.await_log("agent", clash)
    assert clash in head.log("controller")
    assert head.complete("hostname", "-w", "n1") == "n1\n"
    network["n1"].stop("agent")
    twin.await_log("agent", "registered")


def test_a_host_that_is_cut_off_is_noticed_and_comes_back(network):
    head = network.start(TWO_NODES + "SlurmdTimeout=9\nReturnToService=2\n")
    network["n2"].cut()
    head.await_log("controller", f"at {network['n2'].address} is silent")
    network["n2"].mend()
    head.await_nodes()
    assert head.complete("hostname", "-w", "n2") == "n2\n"


def test_an_agent_remembers_the_epoch_and_obeys_no_earlier_leader(network):
    head = network.start()
    node = network["n1"]
    record = node.state / "nodes/n1/epoch"
    node.stop("agent")
    record.write_text(f"{int(record.read_text()) + 1}\n")
    node.start_agent()
    node.await_log("agent", "this host has seen epoch")
    assert head.node_states()["n1"].endswith("*")
    head.stop("controller")
    head.start_controller()
    head.await_nodes()


def test_up_opens_no_port_whatever_hosts_the_configuration_names(network):
    host = network.add_host("laptop")
    conf = ONE_NODE + "SlurmctldHost=far\nSlurmctldHost=further\nAuthType=auth/munge\n"
    host.run("bulkhead", "up", "--conf", network.configure(conf))
    host.kill_daemons("controller", "agent-n1")
    host.start_controller(conf=False)
    host.start_agent("--node", "n1", conf=False)
    host.await_nodes()
    assert host.complete("echo ran") == "ran\n"
    assert host.run("ss", "-Hatn") == ""
    host.run("bulkhead", "down")
    assert "AuthType=auth/munge" in host.refusal("bulkhead", "controller")


def test_each_host_runs_its_own_relative_programs_or_the_controllers(network):
    def write(path, text, mode=0o755):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\necho {text} >>{network.work}/ran-$SLURMD_NODENAME\n")
        path.chmod(mode)

    network.conf = network.directory / "etc/slurm.conf"
    write(network.directory / "etc/prolog.d/a", "first", 0o700)
    write(network.directory / "bin/task", "task")
    write(network.directory / "own/etc/prolog.d/a", "own")
    write(network.directory / "own/bin/task", "own-task")
    network.configure(f"{TWO_NODES}ClusterKeyFile={network.key}\nProlog=prolog.d/*\nTaskProlog=../bin/task\n")
    own_conf = network.directory / "own/etc/slurm.conf"
    own_conf.write_text(network.conf.read_text())
    head, fetching, own = (network.add_host(name) for name in ("head", "n1", "n2"))
    head.start_controller()
    head.await_log("controller", "serving cluster")
    fetching.start_agent("--controller", "head", "--key", network.key, conf=False)
    own.start_agent("--conf", own_conf, conf=False)
    head.await_nodes()
    for name in ("ran-n1", "ran-n2"):
        (network.work / name).touch()
        (network.work / name).chmod(0o666)
    head.run("srun", "-N2", "true", user="nobody")
    assert (head.read("ran-n1"), head.read("ran-n2")) == ("first\ntask\n", "own\nown-task\n")
    assert "denied" in fetching.refusal("cat", "/var/lib/bulkhead/fetched/programs/prolog.d/a", user="nobody")

    (network.directory / "etc/prolog.d/a").unlink()
    write(network.directory / "etc/prolog.d/b", "second")
    head.run("scontrol", "reconfigure")
    head.run("srun", "-w", "n1", "true")
    assert head.read("ran-n1") == "first\ntask\nsecond\ntask\n"
