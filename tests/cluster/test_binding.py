"""Which CPUs and memory tasks run on, and the cores that are left to the system."""

import os
import re

import pytest

from harness import BLOCK, ONE_NODE, TWO_LOCAL_NODES

SHOW_CPUS = ("awk", "/^Cpus_allowed_list/ { print $2 }", "/proc/self/status")


@pytest.fixture
def two_cores(site):
    """Starts a node on the CPUs 0 and 1, with words for its line and further lines."""
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the CPUs 0 and 1")
    site.environment["HWLOC_SYNTHETIC"] = "pack:1 core:2 pu:1"

    def start(words="", lines=""):
        site.up(conf=ONE_NODE.replace("CPUs=8", f"Sockets=1 CoresPerSocket=2 {words}") + lines)
        return site

    return start


def cpus_of_tasks(site, *options):
    return sorted(site.run("srun", *options, *SHOW_CPUS).split())


def test_tasks_are_bound_apart_by_default(two_cores):
    site = two_cores()
    assert cpus_of_tasks(site, "-n2", "-c1") == ["0", "1"]
    assert cpus_of_tasks(site, "-n1", "-c2") == ["0-1"]
    assert cpus_of_tasks(site, "-n2", "--cpu-bind=none") == ["0-1", "0-1"]
    assert set(site.run("srun", "-n2", "printenv", "SLURM_CPU_BIND").split()) == {"quiet,mask_cpu:0x1,0x2"}
    # A task's masks do not bind the step that it starts, and mpirun binds its ranks itself.
    for inner in ("--overlap -n1 -c2", "--external-launcher -n1"):
        script = f'[ $SLURM_PROCID = 0 ] || srun {inner} "$@"'
        assert site.run("srun", "-n2", "sh", "-c", script, "sh", *SHOW_CPUS) == "0-1\n"


@pytest.mark.parametrize("words, lines, tasks, expected", [
    ("", "TaskPlugin=task/cgroup", "-n2", ["0-1", "0-1"]),
    ("", "TaskPluginParam=None", "-n2", ["0-1", "0-1"]),
    ("CpuBind=core", "TaskPluginParam=Sockets", "-n2", ["0", "1"]),
    ("", "TaskPluginParam=autobind=cores", "-n3", ["0", "0", "1"])])
def test_the_site_chooses_the_default(two_cores, words, lines, tasks, expected):
    site = two_cores(words, lines + "\n")
    assert sorted(site.run("salloc", "-Q", "-n2", "srun", "-O", tasks, *SHOW_CPUS).split()) == expected


def test_nodes_that_share_a_machine_do_not_crowd_their_tasks(site):
    site.up(conf=TWO_LOCAL_NODES)
    everything = site.run(*SHOW_CPUS).strip()
    for options in ([], ["--hint=nomultithread"], ["--cpu-bind=cores"]):
        assert cpus_of_tasks(site, "-N2", "-n2", *options) == [everything, everything]


def test_a_binding_that_fails_on_one_node_ends_the_step(site):
    site.up(conf=TWO_LOCAL_NODES)
    cpus = sorted(os.sched_getaffinity(0))
    errors = site.refusal("srun", "-N2", "-n3", "-m", "arbitrary", "-w", "n1,n2,n2",
                          f"--cpu-bind=map_cpu:{cpus[0]},{cpus[-1] + 1}", "sh", "-c", BLOCK)
    assert "failed on node n2: CPU binding outside of job step allocation" in errors


def test_memory_is_bound_as_the_job_asks(cluster):
    if not os.path.exists("/proc/self/numa_maps"):
        pytest.skip("needs a kernel with NUMA")
    show = "grep -w stack /proc/self/numa_maps | cut -d' ' -f2; echo $SLURM_MEM_BIND $SLURM_MEM_BIND_TYPE"
    result = cluster.attempt("salloc", "-Q", "--mem-bind=v,p,map_mem:0", "srun", "sh", "-c", show)
    assert result.stdout.split() == ["prefer:0", "verbose,prefer,map_mem:0", "map_mem:"], result.stderr
    assert re.fullmatch(r"mem-bind PREFER MAP - n1, task  0  0 \[\d+\]: mask 0x1 set\n", result.stderr)
    assert cluster.run("srun", "--mem-bind=mask_mem:1", "sh", "-c", show).startswith("bind:0\n")
    assert "NUMA node 999 does not exist" in cluster.refusal("srun", "--mem-bind=map_mem:999", "true")
    assert "no binding is called" in cluster.refusal("srun", "--mem-bind=near", "true")


SPECIALISED = """
ClusterName=test
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
AllowSpecResourcesUsage=YES
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000
NodeName=n1 CoreSpecCount=3
NodeName=n2 CpuSpecList=0,5
NodeName=n3
PartitionName=main Nodes=ALL Default=YES
"""


def test_jobs_leave_the_systems_cores_alone(site):
    site.up(conf=SPECIALISED)
    assert "CPUEfctv=10 CPUTot=16" in site.run("scontrol", "show", "node", "n1")
    assert "CoreSpecCount=2 CPUSpecList=0-1,4-5" in site.run("scontrol", "show", "node", "n2")
    show = "scontrol -d show job $SLURM_JOB_ID; sinfo -hn $SLURM_NODELIST -o State=%T"
    for options, expected in {
            "-wn1 --exclusive": "10 CoreSpec=* 0-5,8-11", "-wn1 -n10": "10 CoreSpec=* 0-5,8-11",
            "-wn2 -n12": "12 CoreSpec=* 2-3,6-15", "-wn1 -S1": "14 CoreSpec=1 0-5,8-15",
            "-wn2 -S3": "12 CoreSpec=3 2-3,6-13", "-wn3 -S2": "16 CoreSpec=2 0-5,8-13",
            "-wn3 -N1 -n15 --thread-spec=1": "16 ThreadSpec=1 0-14"}.items():
        text = site.run("salloc", "-Q", *options.split(), "sh", "-c", show)
        assert " ".join(re.findall(r"(?:NumCPUs=|CPU_IDs=| (?=\w+Spec=))(\S+)", text)) == expected, options
        assert text.endswith("State=allocated\n"), options
    for options in ("-wn1 -N1 -n11", "-wn3 -S8", "-wn3 -N1 -S1 -n15"):
        site.refusal("salloc", *options.split(), "true")


def test_a_job_that_spares_every_core_is_told_so(site):
    site.up(conf=SPECIALISED)
    assert "--core-spec or --thread-spec leaves the job too few CPUs" in site.refusal("srun", "-S8", "true")
