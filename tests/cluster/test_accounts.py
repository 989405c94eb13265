"""Accounts, limits and usage, for several users. They are users that every Debian has."""

import json
import time

import pytest


from harness import ONE_NODE, wait_for

ENFORCED = ONE_NODE + "AccountingStorageEnforce=limits,qos\n"
MEMBER, BOSS, STRANGER = "daemon", "bin", "nobody"


def change(cluster, *commands, **how):
    for command in commands:
        cluster.run("sacctmgr", "-i", *command.split(), **how)


def show(cluster, words, **how):
    return cluster.run("sacctmgr", "-nP", "show", *words.split(), **how).splitlines()


@pytest.fixture
def lab(site):
    site.up(conf=ENFORCED + "PrivateData=accounts,users,usage\n")
    change(site, "add account lab MaxJobs=2", f"add user {MEMBER},{BOSS} account=lab",
           f"add coordinator account=lab names={BOSS}")
    return site


@pytest.mark.root
def test_only_members_may_submit(lab):
    assert lab.complete("echo $SLURM_JOB_ACCOUNT", user=MEMBER) == "lab\n"
    assert "Invalid account" in lab.refusal("sbatch", "--wrap", "true", user=STRANGER)
    assert "Invalid account" in lab.refusal("sbatch", "-A", "root", "--wrap", "true", user=MEMBER)


@pytest.mark.root
def test_a_coordinator_limits_a_member_who_cannot_undo_it(lab):
    change(lab, f"modify user {MEMBER} set MaxJobs=1", user=BOSS)
    first = lab.start("true", user=MEMBER)
    second = lab.submit("true", user=MEMBER)
    lab.await_reason(second, "AssocMaxJobsLimit")
    for user, jobs in (MEMBER, 2), (BOSS, 3):
        assert "permission denied" in lab.refusal(
            "sacctmgr", "-i", "modify", "user", MEMBER, "set", f"MaxJobs={jobs}", user=user)
    assert f"JobID = {first}" in lab.refusal("sacctmgr", "-i", "delete", "account", "lab")
    change(lab, f"modify user {MEMBER} set MaxJobs=-1", user=BOSS)
    assert lab.await_end(second) == "COMPLETED"


@pytest.mark.root
def test_private_data_hides_other_users(lab):
    assert show(lab, "user format=user", user=MEMBER) == [MEMBER]
    assert show(lab, "user format=user", user=BOSS) == [BOSS, MEMBER]
    assert lab.run("sshare", "-anP", "-o", "user", user=MEMBER).split() == [MEMBER]
    assert "permission denied" in lab.refusal("sacctmgr", "dump", "file=stolen", user=BOSS)
    assert not (lab.work / "stolen").exists()


@pytest.mark.root
def test_another_clusters_associations_give_no_right_here(lab):
    change(lab, "add cluster far", "add account theirs", "add account lab cluster=far",
           "modify account theirs cluster=far set parent=lab",
           f"add user {STRANGER} account=lab cluster=far")
    assert "Invalid account" in lab.refusal("sbatch", "-A", "lab", "--wrap", "true", user=STRANGER)
    change(lab, f"add user {BOSS} account=theirs cluster=far", user=BOSS)
    for words in (f"add user {BOSS} account=theirs", f"add coordinator account=theirs names={BOSS}",
                  "modify account theirs set flags=UsersAreCoords", "delete cluster far"):
        assert "permission denied" in lab.refusal("sacctmgr", "-i", *words.split(), user=BOSS)
    assert "its own controller" in lab.refusal("sacctmgr", "-i", "delete", "cluster", "test")


def test_a_limit_on_nodes_counts_a_shared_one_once_and_narrows_a_range(site):
    site.up(conf=ENFORCED + "NodeName=n2 CPUs=2 RealMemory=1000\nPartitionName=both Nodes=n1,n2\n")
    change(site, "modify qos normal set GrpNodes=1")
    both = "-p", "both", "--mem=10"
    assert site.complete("echo $SLURM_NNODES", "-N1-2", *both) == "1\n"
    site.start("true", "-w", "n1", *both)
    apart = site.submit("true", "-w", "n2", *both)
    site.await_reason(apart, "QOSGrpNodeLimit")
    assert site.await_end(site.submit("true", "-w", "n1", *both)) == "COMPLETED"


def test_whoever_starts_the_cluster_is_its_administrator(site):
    site.give_up_root()
    site.up(conf=ENFORCED)
    me = site.run("id", "-un").strip()
    change(site, "add qos high", f"modify user {me} set qos+=high")
    assert site.complete("echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS", "-q", "high") == "root high\n"
    snakemake = site.run("sacctmgr", "-n", "-s", "list", "user", me, "format=account%256")
    assert snakemake == "root".rjust(256) + " \n"


def test_a_change_waits_for_a_yes(cluster):
    for answer in "", "n\n", "maybe\n":
        assert "Changes Discarded" in cluster.run("sacctmgr", "add", "account", "a", stdin=answer)
    assert show(cluster, "account a") == []
    cluster.run("sacctmgr", stdin="add account a description='two words'\ny\nquit\n")
    assert show(cluster, "account a") == ["a|two words|a"]


def test_records_as_json(cluster):
    change(cluster, "add qos q MaxTRESPerUser=mem=2G Flags=NoDecay", "add account a MaxJobs=3",
           'add user ann account=a,root Comment=say"hi')

    def document(words):
        return json.loads(cluster.run("sacctmgr", "--json", "show", *words.split()))

    [qos] = document("qos q")["qos"]
    assert qos["flags"] == ["NO_DECAY"]
    assert qos["limits"]["max"]["tres"]["per"]["user"] == [
        {"type": "mem", "name": "", "count": 2048}]
    [place] = document("assoc user=ann account=a")["associations"]
    assert place["max"]["jobs"]["active"] == {"set": True, "infinite": False, "number": 3}
    assert (place["is_default"], place["comment"]) == (True, 'say"hi')
    [user] = document("user ann withassoc")["users"]
    assert [it["account"] for it in user["associations"]] == ["root", "a"]
    assert [it["name"] for it in document("account")["accounts"]] == ["a", "root"]


def test_a_load_is_all_or_nothing(cluster):
    lines = ["QOS - 'q':MaxJobsAccruePerUser=3", "Cluster - 'elsewhere'", "Account - 'a':QOS='q'",
             "Parent - 'a'", "User - 'ann':Fairshare=lots"]
    (cluster.work / "site.cfg").write_text("\r\n".join(lines))
    load = "sacctmgr", "-i", "load", "site.cfg", "cluster=test"
    assert "site.cfg:5: Invalid value for Fairshare (lots)" in cluster.refusal(*load)
    assert show(cluster, "qos q") == []
    (cluster.work / "site.cfg").write_text("\r\n".join(lines).replace("lots", "7"))
    assert "MaxJobsAccruePerUser is stored, but has no effect" in cluster.attempt(*load).stderr
    assert show(cluster, "assoc user=ann format=account,share,qos,lineage") == ["a|7|q|/a/0-ann/"]


def test_a_listing_of_several_pages_is_whole(cluster):
    users = [f"u{number:05}" for number in range(5100)]
    (cluster.work / "site.cfg").write_text(
        "Cluster - test\nAccount - a\nParent - a\n" + "".join(f"User - {u}\n" for u in users))
    change(cluster, "load site.cfg")
    assert show(cluster, "user withassoc account=a format=user,account") == [
        f"{user}|a" for user in users]


def test_usage_is_reported_and_survives_a_crash(site):
    site.up(conf=ENFORCED + "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n")
    me = site.run("id", "-un").strip()
    change(site, "add account top", "add account lab parent=top", f"add user {me} account=lab")
    job = site.start("true", "-A", "lab", "-c", "3")
    wait_for(lambda: int(site.field(job, "ElapsedRaw")) > 0, "the job to use a second")
    site.release()
    site.await_end(job)
    used = 3 * int(site.field(job, "ElapsedRaw"))
    charged = site.run("sshare", "-nP", "-A", "top", "-o", "RawUsage")
    assert int(charged) >= 3 and int(charged) % 3 == 0
    site.kill_daemons("controller")
    site.up()
    assert site.run("sshare", "-nP", "-A", "top", "-o", "RawUsage") == charged

    def report(name, words):
        return site.run("sreport", "-nP", "-t", "seconds", *name.split(), "start=now-1hours",
                        "end=now", *words.split()).splitlines()

    assert report("cluster AccountUtilizationByUser", "tree format=Account,Login,Used") == [
        f"root||{used}", f" top||{used}", f"  lab||{used}", f"   lab|{me}|{used}"]
    assert report("user top", "-T cpu,mem format=Login,TresName,Used") == [
        f"{me}|cpu|{used}", f"{me}|mem|{100 * used}"]
    assert report("cluster utilization", "format=Allocated,Idle,Reported") == [
        f"{used}|{8 * 3600 - used}|{8 * 3600}"]
    assert report("cluster UserUtilizationByAccount", "accounts=root") == []
    assert "not supported" in site.refusal("sreport", "job", "SizesByAccount")


@pytest.mark.root
def test_a_job_whose_account_or_qos_is_deleted_waits_to_be_given_another(lab):
    change(lab, "add account old", f"add user {MEMBER} account=old", "add qos gone",
           f"modify user {MEMBER} set qos+=gone")
    jobs = {"Account=lab": lab.submit("true", "--hold", "-A", "old", user=MEMBER),
            "QOS=normal": lab.submit("true", "--hold", "-A", "lab", "-q", "gone", user=MEMBER)}
    change(lab, "delete account old", "delete qos gone")
    for edit, job in jobs.items():
        lab.run("scontrol", "release", job, user=MEMBER)
        lab.await_reason(job, "Invalid" + edit.split("=")[0])
        assert "scontrol update" in lab.run("bulkhead", "why", job)
        lab.run("scontrol", "update", f"JobId={job}", edit, user=MEMBER)
        assert lab.await_end(job) == "COMPLETED"


def test_sreport_counts_a_drained_node_as_down_except_for_what_still_runs_on_it(cluster):
    def now():
        return int(cluster.run("date", "+%s"))

    def utilization(start, end):
        span = [f"{key}={time.strftime('%Y-%m-%dT%H:%M:%S', time.localtime(moment))}"
                for key, moment in (("start", start), ("end", end))]
        return cluster.run("sreport", "-nP", "-t", "seconds", "cluster", "utilization", *span,
                           "format=Allocated,Down,Idle").strip()

    cluster.start("true", "-c3")
    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    drained = now()
    wait_for(lambda: now() > drained, "a second to pass")
    cluster.run("scontrol", "update", "NodeName=n1", "State=RESUME")
    resumed = now()
    cluster.kill_daemons("controller")
    cluster.up()
    wait_for(lambda: now() > resumed, "a second to pass")
    assert utilization(drained, drained + 1) == "3|5|0"
    assert utilization(resumed, resumed + 1) == "3|0|5"


def test_of_several_qos_a_job_takes_the_highest_under_basic_priority_too(site):
    site.up(conf=ONE_NODE)
    change(site, "add qos a priority=1", "add qos z priority=9")
    assert site.run("srun", "--qos=a,z", "printenv", "SLURM_JOB_QOS") == "z\n"
