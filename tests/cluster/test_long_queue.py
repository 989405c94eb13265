"""squeue gets like jobs folded together, and must show what it would of their whole records."""

import pytest

from harness import ONE_NODE, wait_for

CONF = ONE_NODE.replace("Default=YES", "Default=YES State=DOWN") + "PartitionName=other Nodes=ALL State=DOWN\n"
# Ended jobs are listed whole, so asking for them turns folding off.
WHOLE = ["-t", "PENDING,COMPLETED"]
EVERY_FOLDED_FIELD = "|".join(f"%{letter}" for letter in "abcdfghlmnqrtuvwxyzBCDEGHIJKLMNOPRTUWXipAFQVj")
LISTINGS = [
    [], ["-l", "-h"], ["-r"], ["-p", "other"], ["-n", "b"], ["-o", EVERY_FOLDED_FIELD],
    ["-o", "[%.2i] %3j %.1l%%"], ["-O", "JobID:.6,Name:4|,State"], ["-o", "%i %k %j"],
    *(["-S", order, "-o", "%i %j %C %r"] for order in ("j", "-j,-i", "-i", "C,-Q", "r,j", "-A", "p", "k")),
]


def test_folded_jobs_are_listed_as_whole_ones_are(site):
    site.up(conf=CONF)
    kinds = [[], ["--hold"], ["-c2", "-t5"], ["-p", "other", "--nice=5"]]
    for number, name in enumerate(["b", "a", "b", "a\033]0;long name", "c"]):
        for kind in kinds:
            last = site.submit("true", "-J", name, f"--comment={9 - number}", *kind)
        if number == 2:
            site.submit("true", "-J", "b", "--array=1-3")
            site.submit("true", "-J", "b", f"--dependency=afterok:{last}")

    assert len(site.queue()) == 22
    for options in LISTINGS:
        # The scheduler may give a job its reason between the two.
        wait_for(lambda: site.run("squeue", *options) == site.run("squeue", *WHOLE, *options),
                 f"squeue {options} to agree with itself")
    assert site.run("squeue", "-h", "-S", "-j,i", "-o", "%j", "-p", "other").splitlines() == [
        "c", "b", "b", "a?]0;long name", "a"]


def test_submissions_over_one_connection_are_answered_in_order_and_survive_a_crash(cluster, programs):
    if not (programs / "bulkhead-submit-many").exists():
        pytest.skip("the benchmarks' programs are not built")
    count = 2500  # more than may be open at once
    ids = cluster.run("bulkhead-submit-many", count, "--hold", "--wrap", "true").split()
    assert ids == [str(number) for number in range(1, count + 1)]
    cluster.kill_daemons("controller")
    cluster.up()
    assert cluster.queue() == ids
