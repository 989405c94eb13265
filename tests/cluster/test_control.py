"""The changes that scontrol and scancel make."""

import json
import os
import pwd

from harness import wait_for

USER = pwd.getpwuid(os.getuid()).pw_name


def shown(cluster, *what):
    words = cluster.run("scontrol", "-o", "show", *what).split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def test_an_update_keeps_each_jobs_other_requests(cluster):
    jobs = [cluster.submit("true", "-H", "-J", "twin", "-c", cpus) for cpus in (1, 2)]
    cluster.run("scontrol", "update", "JobName=twin", "MinMemoryNode=1G", "MailType=END",
                "StdOut=/dev/null")
    for cpus, job in enumerate(jobs, 1):
        assert shown(cluster, "job", job).items() >= {
            "CPUs/Task": str(cpus), "MinMemoryNode": "1G", "MailType": "END",
            "StdOut": "/dev/null"}.items()
    assert cluster.refusal("scontrol", "update", "job=999", "NumNodes=1") == (
        "Invalid job id specified for job 999\n")
    assert cluster.refusal("scontrol", "-Q", "hold", "999") == ""
    cluster.run("scontrol", "release", "name=twin")
    cluster.await_empty_queue()


def test_suspend_and_resume(cluster):
    job = cluster.start("")
    cluster.run("scontrol", "suspend", job)
    assert cluster.run("squeue", "-h", "-o", "%t").split() == ["S"]
    assert shown(cluster, "step", f"{job}.batch")["State"] == "SUSPENDED"
    cluster.run("scontrol", "resume", job)
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"


def test_nodes(cluster):
    cluster.run("scontrol", "update", "node=n1", "Features=a,b", "Weight=7", "Comment=new")
    assert cluster.run("sinfo", "-h", "-O", "StateLong,Features,Weight,Comment").split() == [
        "idle", "a,b", "7", "new"]
    cluster.run("scontrol", "update", "node=n1", "State=DOWN", "Reason=fan")
    assert cluster.run("sinfo", "-hR", "-o", "%t %E").split() == ["down", "fan"]
    cluster.run("scontrol", "update", "node=n1", "State=RESUME")
    cluster.complete("true", "-C", "b")
    wait_for(lambda: shown(cluster, "node", "n1")["FreeMem"].isdigit(), "the node's readings")


def test_partitions_last_until_reconfigured(cluster):
    cluster.run("scontrol", "create", "PartitionName=new", "Nodes=ALL", "MaxTime=5")
    cluster.run("scontrol", "update", "PartitionName=new", "PriorityTier=3")
    assert shown(cluster, "partition", "new").items() >= {
        "Nodes": "n1", "MaxTime": "00:05:00", "PriorityTier": "3"}.items()
    cluster.complete("true", "-p", "new")
    cluster.run("scontrol", "delete", "PartitionName=new")
    assert "Invalid partition" in cluster.refusal("scontrol", "update", "part=new", "State=UP")
    cluster.run("scontrol", "update", "PartitionName=main", "State=DOWN")
    cluster.run("scontrol", "reconfigure")
    assert cluster.run("sinfo", "-h", "-o", "%R %a").split() == ["main", "up"]


def test_reservations(cluster):
    assert cluster.run("scontrol", "create", "reservation", "StartTime=now", "Duration=30",
                       "Nodes=ALL", f"Users={USER}", "Flags=maint") == (
        f"Reservation created: {USER}_1\n")
    name = f"{USER}_1"
    assert cluster.run("sinfo", "-h", "-o", "%t %i").split() == ["maint", name]
    cluster.run("scontrol", "update", f"reservation={name}", "Duration+=30", "Flags-=maint")
    assert cluster.run("sinfo", "-hT").split()[-2:] == ["01:00:00", "n1"]
    [listed] = json.loads(cluster.run("scontrol", "--json", "show", "res"))["reservations"]
    assert (listed["name"], listed["node_list"]) == (name, "n1") and "MAINT" not in listed["flags"]
    job = cluster.submit("true", "-H", f"--reservation={name}")
    cluster.submit("true", "-H")
    assert cluster.queue("-R", name) == [job]
    cluster.run("scancel", "-R", name)
    assert job not in cluster.queue() and len(cluster.queue()) == 1
    cluster.run("scontrol", "delete", "reservation", name)
    assert cluster.run("scontrol", "show", "res") == "No reservations in the system\n"


def test_verbs_from_standard_input_go_on_after_an_error(cluster):
    job = cluster.submit("true", "-H")
    result = cluster.attempt("scontrol", stdin=(
        f"bogus\nupdate job={job} Comment='a b'\noneliner\nshow job {job}\nquit\nrelease {job}\n"))
    assert (result.returncode, result.stderr) == (1, "invalid keyword: bogus\n")
    assert " Comment=a b " in result.stdout
    assert cluster.queue("-t", "PD") == [job]


def test_scancel_asks_about_each_job(cluster):
    jobs = [cluster.submit("true", "-H") for _ in range(3)]
    # The end of the input spares the last.
    asked = cluster.run("scancel", "--me", stdin="n\nwhat\ny\n", env={"SCANCEL_INTERACTIVE": "T"})
    assert asked.startswith(f"Cancel job_id={jobs[0]} name=wrap partition=main [y/n]? ")
    assert sorted(cluster.queue()) == [jobs[0], jobs[2]]
    result = cluster.attempt("scancel", "-v", "--me", env={"SCANCEL_INTERACTIVE": "false"})
    assert result.stderr.splitlines() == [f"scancel: Terminating job {job}" for job in jobs[::2]]
    assert cluster.queue() == []


def test_a_partitions_lists_of_accounts_and_qos_hold_in_any_letter_case(cluster):
    cluster.run("scontrol", "update", "PartitionName=main", "DenyAccounts=Lab", "DenyQos=Low")
    for option in ("--account=lab", "--account=LAB", "--qos=low", "--qos=LOW"):
        assert "is not open to" in cluster.refusal("sbatch", option, "--wrap", "true")
    cluster.run("scontrol", "update", "PartitionName=main", "AllowAccounts=Office")
    assert cluster.submit("true", "--hold", "--account=Office")


def test_a_file_of_hosts_may_be_saved_on_windows(cluster):
    (cluster.work / "hosts").write_bytes("\ufeffn1\r\nn2\r\n".encode())
    assert cluster.run("scontrol", "show", "hostlist", cluster.work / "hosts") == "n[1-2]\n"
