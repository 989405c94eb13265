"""The cluster whose stores are in released_store/, and the program that made them. As root:

    python3 tests/cluster/released_store.py PROGRAMS COMMIT

Its hosts see the programs and the jobs' directory at fixed paths, so a dump names none of a machine's.
"""

import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness import wait_for
from hosts import Network
from postgres import Postgres, find_server_programs

FIXTURES = Path(__file__).with_suffix("")
PROGRAMS, JOBS = Path("/opt/bulkhead/bin"), Path("/srv/jobs")
CONF = """
ClusterName=released
SlurmctldHost=head
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
KillWait=2
SlurmdTimeout=0
ReturnToService=2
AccountingStorageEnforce=limits,qos
PriorityType=priority/multifactor
PriorityDecayHalfLife=0
PriorityWeightQOS=1000
Licenses=solver:4
NodeName=n[1-3] CPUs=8 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
"""
ACCOUNTS = [
    "add qos quick Priority=100 MaxWall=30 MaxJobsPerUser=3 UsageFactor=2",
    "add account science Description=sciences Organization=faculty Fairshare=40 GrpTRES=cpu=20",
    "add account physics Parent=science Fairshare=3 QOS=normal,quick",
    "add user nobody Account=physics MaxSubmitJobs=50 DefaultAccount=physics",
    "add coordinator Account=physics Names=nobody",
]
HISTORY = "sacct -aP -S 2001-01-01 -E 2100-01-01"
# Only what neither the time of asking nor the nodes' presence changes.
LISTINGS = [
    f"{HISTORY} -D -o JobID,JobIDRaw,JobName,Restarts,User,Account,QOS,Partition,State,ExitCode,"
    "NodeList,Submit,Start,End,Timelimit,ReqTRES,Comment,Reservation,WorkDir,SubmitLine",
    f"{HISTORY} -A physics -s CD,F,CA,RQ -D -o JobID,Elapsed,AllocTRES,TotalCPU,MaxRSS,Cause,"
    "Leftovers,SystemComment",
    "squeue -S i -o %i|%j|%u|%a|%q|%T|%E|%D|%C|%m|%l|%N|%v|%W",
    "squeue -S i -n held,later,tasks -o %i|%r",
    "squeue -s -o %i|%j|%N",
    "scontrol write batch_script 1 -",
    "sacctmgr -P show assoc format=Account,User,ParentName,Share,GrpTRES,MaxSubmit,QOS",
    "sacctmgr -P show account withcoord",
    "sacctmgr -P show qos format=Name,Priority,MaxWall,MaxJobsPU,UsageFactor",
    "sshare -aP -A physics -o Account,User,RawShares,RawUsage",
    "scontrol -o show reservation",
    "sinfo -hN -n n3 -o %N|%E",
]
TIMELINE = "bulkhead report --json 1"


class ReleasedSite:
    def __init__(self, network, connection=None):
        self.head, *self.nodes = map(network.add_host, ["head", "n1", "n2", "n3"])
        self.work = network.work
        self.database = self.head.state / "store/bulkhead.db"
        for host in network.all_hosts:
            host.mount(network.programs.parent, PROGRAMS.parent)
            host.mount(network.work, JOBS)
            host.work = JOBS
            host.environment |= {"HOME": str(JOBS), "PATH": f"{PROGRAMS}:/usr/bin:/bin", "TZ": "UTC"}
        network.configure(CONF + (f'PostgresConnection="{connection}"' if connection else ""))

    def start_controller(self):
        self.head.start_controller()
        self.head.await_log("controller", "registered with cluster")

    def start_agents(self):
        for node in self.nodes:
            node.start_agent()
        self.head.await_nodes("n1", "n2")


def fill(site):
    head = site.head
    for change in ACCOUNTS:
        head.run("sacctmgr", "-i", *change.split())

    def submit(name, script, *options, user="nobody"):
        return head.submit(script, "-J", name, "-t", 20, *options, user=user, env={"WORD": name})

    def await_state(job, state):
        wait_for(lambda: head.queue("-j", job, "-t", state), f"job {job} to be {state}")

    grow = "x=$(head -c 20000000 /dev/zero | tr '\\0' x); sleep 3"
    head.await_end(submit("steps", f"srun true; srun -N1 -n1 false; {grow}", "-N2", "-c2",
                          "--qos=quick", "--comment=it's \"été\""))
    head.await_end(submit("array", "exit $((SLURM_ARRAY_TASK_ID - 1))", "--array=1-3"))
    again = submit("again", '[ -n "$SLURM_RESTART_COUNT" ] || sleep 600', "-L", "solver:2")
    await_state(again, "RUNNING")
    head.run("scontrol", "requeue", again)
    head.await_end(again)
    cancelled = submit("cancelled", "sleep 600 & sleep 600")
    await_state(cancelled, "RUNNING")
    head.run("scancel", cancelled)
    head.await_end(cancelled)

    head.run("scontrol", "create", "reservation", "ReservationName=course", "Nodes=n3",
             "StartTime=2090-01-01T09:00:00", "Duration=3:00:00", "Accounts=physics")
    head.run("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=new fan")
    # A job that runs in the restored cluster leaves a file, by a name from its stored environment.
    mark = 'touch "ran-$WORD$SLURM_ARRAY_TASK_ID"'
    wait = f"srun sh -c 'touch started-$WORD; until [ -e go ]; do sleep 0.1; done' && {mark}"
    running = submit("running", wait, "-N2", "-L", "solver", user=None)
    submit("once", wait, "--no-requeue", user=None)
    for name in ("running", "once"):
        wait_for((site.work / f"started-{name}").exists, f"the job {name}")
    held = submit("held", mark, "--hold", "--mem=300", "--qos=quick")
    submit("dependent", mark, f"--dependency=afterok:{held}:{running}")
    tasks = submit("tasks", mark, "--hold", "--array=1-5%2")
    head.run("scancel", f"{tasks}_4")
    submit("pairs", mark, "--array=1-2", f"--dependency=aftercorr:{tasks}")
    submit("later", mark, "--begin=2090-01-01T09:00:00", "--reservation=course")
    submit("licensed", mark, "-L", "solver:4")


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as store:
        [[version]] = store.execute("PRAGMA user_version")
        return "\n".join([*store.iterdump(), f"PRAGMA user_version = {version};",
                          "PRAGMA journal_mode = WAL;\n"])


def dump_postgres(connection):
    """Without the name of its schema, so that it loads into any."""
    schema = connection.rpartition("=")[2]
    dump = subprocess.run([find_server_programs() / "pg_dump", "--inserts", "--no-owner", "-n", schema,
                           connection], check=True, text=True, stdout=subprocess.PIPE).stdout
    unwanted = r"^(--|SET |SELECT pg_catalog.set_config|CREATE SCHEMA|\\(un)?restrict|$).*\n"
    return re.sub(unwanted, "", dump, flags=re.MULTILINE).replace(f"{schema}.", "")


def make(network, store, commit, connection):
    site = ReleasedSite(network, connection)
    site.start_controller()
    site.start_agents()
    fill(site)
    listings = "".join(f"$ {command}\n{site.head.run(*command.split())}" for command in LISTINGS)
    (FIXTURES / f"{store}.listings").write_text(listings)
    (FIXTURES / f"{store}.report.json").write_text(site.head.run(*TIMELINE.split()))
    site.head.stop("controller", signal.SIGTERM)
    header = (f"-- A store that the programs of commit {commit} wrote. Never edit it.\n"
              f"-- tests/cluster/released_store.py ran its function fill() on a cluster of them, saved what\n"
              f"-- their commands showed in {store}.listings and {store}.report.json, stopped the\n"
              f"-- controller while two jobs ran, and dumped the store.\n")
    (FIXTURES / f"{store}.sql").write_text(
        header + (dump_postgres(connection) if connection else dump_sqlite(site.database)))
    for host in network.all_hosts:
        host.shows_logs = False


def main(programs, commit):
    for store in ("sqlite", "postgres"):
        with tempfile.TemporaryDirectory(prefix="bulkhead-store.", dir="/var/tmp") as name:
            directory = Path(name)
            directory.chmod(0o755)
            postgres = Postgres(directory / "postgres") if store == "postgres" else None
            with closing(Network(Path(programs).resolve(), directory)) as network:
                make(network, store, commit, postgres and postgres.new_store())
            if postgres:
                postgres.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
