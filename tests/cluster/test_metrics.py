"""/metrics and the alert rules, as Prometheus's own tool judges them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ONE_NODE, wait_for
from web import Web

PROJECT = Path(__file__).resolve().parents[2]
RULES = PROJECT / "packaging/prometheus/bulkhead-rules.yml"


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        pytest.skip("needs promtool")

    def run(*words, text=None):
        result = subprocess.run(["promtool", *words], input=text, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def scrape(web, **how):
    reply = web.ask("GET", "/metrics", **how)
    assert reply.status == 200 and reply.headers["Content-Type"].startswith("text/plain")
    return reply.text


def values(web, **how):
    lines = [line.removeprefix("bulkhead_").rsplit(" ", 1)
             for line in scrape(web, **how).splitlines() if not line.startswith("#")]
    return {series: float(value) for series, value in lines}


def queued(state, reason, partition="main"):
    return f'jobs{{partition="{partition}",reason="{reason}",state="{state}"}}'


def test_the_rules_are_sound_and_fire_when_they_should(promtool):
    promtool("check", "rules", RULES)
    promtool("test", "rules", RULES.with_suffix(".test.yml"))


def test_an_idle_cluster_serves_all_that_the_rules_and_the_manual_name(cluster, promtool):
    web = Web(cluster)
    wait_for(lambda: "bulkhead_node_kernel_lost_bytes{" in scrape(web), "the node's readings")
    text = scrape(web)
    promtool("check", "metrics", text=text)
    served = set(re.findall(r"^bulkhead_(\w+)", text, re.MULTILINE))
    used = set(re.findall(r"bulkhead_(\w+)", RULES.read_text()))
    assert len(used) >= 8 and used <= served
    manual = (PROJECT / "docs/monitoring.md").read_text().split("## Metrics")[1].split("\n## ")[0]
    rows = [line.split("|")[1] for line in manual.splitlines() if line.startswith("| `")]
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == served

    found = values(web)
    for series in ('node_guard_kills_total{node="n1"}', 'node_out_of_memory_kills_total{node="n1"}',
                   'leftovers_total{kind="shm_segments"}', 'job_endings_total{cause="node_lost"}',
                   queued("RUNNING", "None")):
        assert found[series] == 0
    assert found["controller_resident_bytes"] > found['controller_memory_bytes{part="nodes"}'] > 0
    assert web.ask("GET", "/metrics", token="").status == 401


def test_the_queue_the_nodes_and_the_endings_are_counted(cluster):
    web = Web(cluster)
    cluster.await_end(cluster.submit("exit 1"))
    cluster.start("true", "-c", "3", "--mem=300")
    for _ in range(3):
        cluster.submit("true", "--hold")
    array = cluster.submit("true", "--hold", "--array=1-1000")
    cluster.run("scancel", f"{array}_[1-10]")
    wanted = {
        queued("RUNNING", "None"): 1, queued("PENDING", "JobHeldUser"): 993,
        "jobs_submitted_total": 1005, "jobs_started_total": 2,
        'job_endings_total{cause="exit"}': 1, 'job_endings_total{cause="cancelled"}': 10,
        'nodes{state="mixed"}': 1, 'nodes{state="idle"}': 0, 'node_up{node="n1"}': 1,
        'node_allocated_cpus{node="n1"}': 3, 'node_allocated_memory_bytes{node="n1"}': 300 << 20,
    }
    found = values(web)
    assert {series: found[series] for series in wanted} == wanted


def test_leftovers_are_counted_by_kind_and_node(namespaces, cluster, misbehave):
    cluster.complete(f"{misbehave} leave-ipc 3 68; echo >/dev/shm/x")
    found = values(Web(cluster))
    assert {series.split('"')[1]: value for series, value in found.items()
            if series.startswith("leftovers_total")} == {
        "processes": 0, "shm_segments": 3, "semaphore_sets": 1, "message_queues": 1,
        "posix_queues": 1, "shm_files": 1}
    assert found['node_leftovers_total{node="n1"}'] == 7
    assert found['leftover_bytes_total{kind="shm_segments"}'] > 0


def test_an_odd_name_stays_a_label(cluster, promtool):
    cluster.run("scontrol", "create", 'PartitionName=a"\\}é\udcff', "Nodes=n1")
    text = scrape(Web(cluster))
    assert queued("RUNNING", "None", 'a\\"\\\\}é\ufffd') in text
    promtool("check", "metrics", text=text)


@pytest.mark.root
def test_private_data_holds_for_metrics(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs,nodes\n")
    web = Web(site)
    site.submit("true", "--hold", user="nobody")
    site.submit("true", "--hold", user="daemon")
    assert values(web)[queued("PENDING", "JobHeldUser")] == 2
    own = values(web, user="nobody")
    assert own[queued("PENDING", "JobHeldUser")] == 1
    assert not [series for series in own if series.startswith(("node", "leftover"))]
