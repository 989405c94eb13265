"""The packages under systemd. The tests share one guest, and each goes on from the one before."""

import json

import pytest

from booted import booted
from roots import copy_of, systemd_root

pytestmark = pytest.mark.root

DAEMONS = "bulkhead-controller bulkhead-agent"
BLOCK = "until [ -e go ]; do sleep 1; done"
HOG = "tail /dev/zero"


@pytest.fixture(scope="module")
def guest(packages):
    with copy_of(systemd_root(packages)) as root:
        root.run("useradd --create-home --shell /bin/bash bob; dpkg -i /mnt/*.deb", {packages: "/mnt"})
        with booted(root, packages) as guest:
            yield guest


def start(guest, user, script=BLOCK):
    """Returns the id of a job that has started."""
    job = guest.log_in(user, "rm -f go; sbatch --parsable --mem=64M --open-mode=append "
                             f"--wrap 'echo started; {script}'")
    guest.wait_until(f"grep started ~{user}/slurm-{job}.out")
    return job


def finish(guest, user, job):
    """Returns its state and its output."""
    return guest.log_in(user, f"""touch go
        while [ "$(squeue -h)" ]; do sleep 1; done
        sacct -nXP -o State -j {job}; cat slurm-{job}.out""").splitlines()


def daemon_ids(guest):
    return guest.run(f"systemctl show --value -p MainPID {DAEMONS}").split()


def test_nothing_runs_until_it_is_enabled(guest):
    assert guest.run("cat /proc/1/comm; stat -fc %T /sys/fs/cgroup") == "systemd\ncgroup2fs"
    assert guest.attempt("pgrep bulkhead") == (1, "")
    assert guest.run(f"systemctl -q enable --now {DAEMONS}; srun --mem=64M hostname") == "guest"
    for pid in daemon_ids(guest):
        assert guest.run(f"cat /proc/{pid}/oom_score_adj") == "-900"
    assert "registered with cluster bulkhead" in guest.run(
        "journalctl --sync; journalctl -o cat -p info..info -t bulkhead-agent").splitlines()


def test_a_job_inherits_nothing_from_the_unit(guest):
    cgroup, *rest = guest.log_in("alice", """srun --mem=64M --propagate=NONE bash -c '
        cat /proc/self/{cgroup,oom_score_adj}; ulimit -l; ulimit -s; ulimit -n
        grep -E "NoNewPrivs|Seccomp:|SigIgn" /proc/self/status | cut -f2
        env | grep -cE "^(NOTIFY_SOCKET|JOURNAL_STREAM|INVOCATION_ID)=" || :'""").splitlines()
    assert cgroup.startswith("0::/bulkhead.slice/bulkhead-jobs.service/bulkhead-")
    assert rest == ["0", "unlimited", "unlimited", "131072", "0" * 16, "0", "0", "0"]
    assert guest.run("cat /sys/fs/cgroup/bulkhead.slice/{,bulkhead-jobs.service/}pids.max") == "max\nmax"


def test_a_job_that_runs_out_of_memory_takes_no_unit_along(guest):
    before = daemon_ids(guest)
    assert finish(guest, "alice", start(guest, "alice", HOG))[0] == "OUT_OF_MEMORY"
    assert daemon_ids(guest) == before


def test_a_job_survives_restarts_crashes_and_an_upgrade(guest):
    job = start(guest, "alice", f'srun sh -c "touch step; {BLOCK}; echo step"')
    guest.wait_until("test -e ~alice/step")
    for disturbance in (f"systemctl restart {DAEMONS}",
                        f"systemctl stop {DAEMONS}; systemctl start {DAEMONS}",
                        "kill -KILL {} {}",
                        "dpkg -i /mnt/bulkhead_*.deb"):
        before = daemon_ids(guest)
        guest.run(disturbance.format(*before))
        guest.wait_until(f"! systemctl show --value -p MainPID -p SubState {DAEMONS} | "
                         f"grep -xE '0|start|{'|'.join(before)}'")
        assert guest.run(f"squeue -h -j {job} -o %T; srun --mem=64M echo new") == "RUNNING\nnew"
    assert guest.attempt("systemctl restart bulkhead-jobs")[0] != 0
    assert finish(guest, "alice", job) == ["COMPLETED", "started", "step"]


def test_run_gets_its_limit_from_the_users_own_systemd(guest):
    output = guest.log_in("alice", f"""bulkhead run --mem=48M --report=report -- sh -c '
        cat /proc/self/cgroup; {HOG}' 2>/dev/null || cat report""")
    cgroup, _, report = output.partition("\n")
    assert "/user@1000.service/" in cgroup
    assert json.loads(report)["state"] == "OUT_OF_MEMORY"


def test_an_enabled_cluster_survives_logout_and_a_restart(guest):
    assert "will start at boot" in guest.log_in("bob", "bulkhead up --enable")
    assert "is enabled" in guest.log_in("bob", "! bulkhead up --enable --state other")
    job = start(guest, "bob", f"cat /proc/self/cgroup; {BLOCK}")
    # Alice does not linger: her systemd shows that enough time has passed.
    guest.log_in("alice", "true")
    guest.wait_until("! systemctl is-active user@1000 && ! loginctl --no-legend | grep bob")
    guest.log_in("bob", "systemctl --user restart bulkhead")
    state, _, cgroup = finish(guest, "bob", job)
    assert state == "COMPLETED"
    assert "/user@1001.service/bulkhead.slice/bulkhead-jobs.service/" in cgroup
    assert finish(guest, "bob", start(guest, "bob", HOG))[0] == "OUT_OF_MEMORY"


def test_after_a_reboot_the_clusters_are_back_and_jobs_run_again(guest):
    jobs = {user: start(guest, user) for user in ("alice", "bob")}
    guest.reboot()
    for user, job in jobs.items():
        guest.wait_until(f"[ $(grep -c started ~{user}/slurm-{job}.out) = 2 ]")
    for user, job in jobs.items():
        assert finish(guest, user, job)[0] == "COMPLETED"


def test_disable_undoes_enable(guest):
    start(guest, "bob")
    assert guest.log_in("bob", "bulkhead down --disable; find .config -name 'bulkhead*'") == ""
    guest.wait_until("! pgrep -u bob bulkhead")


def test_purging_stops_everything_and_keeps_the_history(guest):
    start(guest, "alice")
    guest.run("dpkg --purge $(dpkg-query -Wf '${Package} ' '*bulkhead*')")
    guest.wait_until("! pgrep bulkhead && ! pgrep -u alice sleep")
    assert guest.run("find /etc -name 'bulkhead*'; ls /var/lib/bulkhead/store/bulkhead.db") == (
        "/var/lib/bulkhead/store/bulkhead.db")
