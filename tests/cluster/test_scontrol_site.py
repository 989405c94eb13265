"""The verbs of scontrol about the controller's configuration and log, and who may use them."""

import re

from harness import ONE_NODE, wait_for


def settings(site):
    pairs = re.findall(r"(?m)^(\S+) += (.*)$", site.run("scontrol", "show", "config"))
    return {key: value for key, value in pairs if key not in ("BOOT_TIME", "SLURM_CONF")}


def test_setdebug_changes_what_the_log_gets(cluster):
    log = cluster.state / "controller.log"
    cluster.run("sinfo")
    assert "REQUEST_NODE_INFO" not in log.read_text()
    cluster.run("scontrol", "setdebug", "debug2")
    assert settings(cluster)["SlurmctldDebug"] == "debug2"
    wait_for(lambda: "REQUEST_NODE_INFO" in log.read_text(), "a line for the listing")
    cluster.run("scontrol", "setdebug", "error")
    before = log.read_text()
    cluster.complete("true")
    assert log.read_text() == before
    cluster.run("scontrol", "reconfigure")
    assert settings(cluster)["SlurmctldDebug"] == "info"


def test_a_written_configuration_gives_the_same_cluster(site):
    site.up(conf=ONE_NODE + "PartitionName=short Nodes=n1 MaxTime=10 Hidden=YES\nKillWait=7\nLicenses=lic:2\n"
                            "SchedulerParameters=bf_max_job_test=9\nPriorityWeightAge=10\nPurgeJobAfter=2days\n")
    before = settings(site), site.run("scontrol", "show", "partition")
    path = site.run("scontrol", "write", "config", "copy").split()[-1]
    site.configure(site.read(path))
    site.run("scontrol", "reconfigure")
    assert (settings(site), site.run("scontrol", "show", "partition")) == before
