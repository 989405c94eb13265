"""GPUs: ordinary devices stand in for their files, and a small library for NVML."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from cgroups import cgroup_of, is_v2
from gpus import FILES, PRIVATE_DEV, SHOW, check_fences, check_task_fences, start_node
from harness import BLOCK, ONE_NODE, PATIENCE, wait_for
from hosts import TWO_NODES, network  # noqa: F401 (a fixture)


@pytest.fixture(scope="session")
def nvml_directory(public_directory):
    directory = public_directory / "nvml"
    directory.mkdir()
    source = Path(__file__).resolve().parents[1] / "guest/fake_nvml.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", directory / "libnvidia-ml.so.1", source],
                   check=True)
    return directory


@pytest.fixture
def node(namespaces, nvml_directory, site):
    """Not started yet. NVML fails until a test lists the GPUs."""
    if site.attempt("mknod", "probe", "c", "1", "3").returncode != 0:
        pytest.skip("needs the right to make device files")
    site.use_private_mounts(PRIVATE_DEV)
    site.environment |= {"LD_LIBRARY_PATH": str(nvml_directory)} | {
        f"GPU_{name.upper()}": str(site.work / f"gpu-{name}") for name in ("list", "user", "stall")}
    return site


@pytest.fixture
def fences(memory_cgroup):
    if is_v2():
        if os.geteuid() != 0:
            pytest.skip("needs root, to load a BPF program")
        return
    try:
        path = Path(tempfile.mkdtemp(prefix="test.", dir=cgroup_of("self", "devices")))
        try:
            listed = (path / "devices.list").read_text()
            (path / "devices.deny").write_text("c 1:7 rwm")
        finally:
            path.rmdir()
    except (OSError, LookupError) as error:
        pytest.skip(f"needs to make cgroups for devices: {error}")
    if listed != "a *:* rwm\n":
        pytest.skip("needs a cgroup that allows every device")


def list_gpus(node):
    """The bus has them in another order than their files."""
    (node.work / "gpu-list").write_text("2 Fake Small\n0 Fake Big 80GB\n1 Fake Big 80GB\n")


def test_jobs_and_steps_can_open_only_their_own_gpus(fences, node):
    start_node(node)
    check_fences(node)


def test_cgroups_that_are_used_again_fence_each_job_by_its_own_gpus(fences, node):
    start_node(node)
    script = f"echo $SLURM_JOB_GPUS $({SHOW}) >>seen"
    for gres in ("gpu:1", "none", "gpu:2"):
        node.submit(script, "--array=1-12", "--hold", "-o/dev/null", f"--gres={gres}")
    node.run("scontrol", "release", ",".join(node.run("squeue", "-h", "-o%F").split()))
    node.await_empty_queue()
    lines = node.read("seen").splitlines()
    assert len(lines) == 36
    assert set(lines) <= {"/", "0 0/0", "1 1/0", "2 2/0", "0,1 01/0,1", "0,2 02/0,1", "1,2 12/0,1"}


def test_without_constraint_cuda_is_told_the_nodes_own_numbers(node):
    (node.directory / "cgroup.conf").write_text("ConstrainDevices=no\n")
    start_node(node, "Name=gpu File=/dev/nvidia[1-2] Flags=nvidia_gpu_env\n", "gpu:2")
    job = node.submit(f"{SHOW}; echo ${{ROCR_VISIBLE_DEVICES-none}}", "--gpus=2")
    assert node.await_end(job) == "COMPLETED"
    assert node.output(job).split() == ["012/1,2", "none"]
    assert "device_fence" not in node.field(job, "Guarantees")


def test_a_gpu_that_gres_conf_leaves_out_is_counted_but_not_given(fences, node):
    start_node(node, "Name=gpu File=/dev/nvidia[1-2]\n", "gpu:2")
    node.start("true", "--gpus=1")
    assert node.complete(SHOW, "--gpus=1") == "02/1\n"


def test_tasks_are_bound_to_gpus(node):
    start_node(node)

    def seen(*options):
        lines = node.run("srun", "-l", *options, "sh", "-c", "echo $CUDA_VISIBLE_DEVICES")
        return [line.split()[1] for line in sorted(lines.splitlines())]

    assert seen("-n3", "--gpus-per-task=1") == ["0", "1", "2"]
    assert seen("-n4", "--ntasks-per-gpu=2") == ["0", "0", "1", "1"]
    assert seen("-n3", "--gpus=3", "--gpu-bind=mask_gpu:0x5,2") == ["0,2", "1", "0,2"]
    assert "beyond the 2" in node.refusal("srun", "-n2", "--gpus=2", "--gpu-bind=map_gpu:2", "true")
    assert "expected [verbose,]closest" in node.refusal("srun", "--gpus=2", "--gpu-bind=map_gpu:x", "true")


def test_a_site_that_asks_for_the_fence_gets_one_around_each_bound_task(fences, node):
    (node.directory / "cgroup.conf").write_text("ConstrainDevices=yes\n")
    start_node(node)
    check_task_fences(node)


def test_up_describes_the_gpus_that_nvml_finds(node):
    list_gpus(node)
    node.up()
    assert re.sub(r"\(S:.*?\)|\n", "", node.run("sinfo", "-h", "-o%G")) == "gpu:fake_small:1,gpu:fake_big_80gb:2"
    script = f"{SHOW}; echo $CUDA_DEVICE_ORDER"
    assert node.complete(script, "--gpus=fake_big_80gb:2").split() == ["012/1,2", "PCI_BUS_ID"]


def test_detected_gpus_are_matched_to_types(fences, node):
    list_gpus(node)
    start_node(node, "AutoDetect=nvml\n", "gpu:big:2,gpu:small:1")
    assert node.complete(SHOW, "--gpus=small:1") == "2/0\n"
    assert node.complete(SHOW, "--gpus=big:2") == "01/0,1\n"


def test_gpus_are_numbered_by_their_buses(node):
    node.environment["GPU_BUSES"] = "231"
    (node.work / "gpu-list").write_text("0 Fake big\n1 Fake big\n2 Fake small\n")
    start_node(node, "AutoDetect=nvml\n", "gpu:big:2,gpu:small:1")
    job = node.start("echo $SLURM_JOB_GPUS", "--gpus=big:2")
    assert node.output(job) == "1,2\n"
    assert node.run("sinfo", "-hO", "GresUsed:80").strip() == "gpu:big:2(IDX:1-2),gpu:small:0(IDX:N/A)"
    assert "GRES=gpu:big:2(IDX:1-2)\n" in node.run("scontrol", "-d", "show", "job", job)
    node.release()
    node.await_end(job)
    details = node.complete("scontrol -d show job $SLURM_JOB_ID", "--gpus=3")
    assert "GRES=gpu:big:2(IDX:1-2),gpu:small:1(IDX:0)\n" in details


def test_a_gpu_that_the_driver_loses_is_noticed(node):
    (node.work / "gpu-list").write_text("0 Fake\n1 Fake\n")
    start_node(node, "Name=gpu File=/dev/nvidia[0-1]\n", "gpu:2")
    node.complete("true", "--gpus=2")
    (node.work / "gpu-list").write_text("1 Fake\n")
    node.run("scontrol", "reconfigure")
    log = node.state / "agent-n1.log"
    wait_for(lambda: "has lost the GPU /dev/nvidia0" in log.read_text(), "the loss to be noticed")


@pytest.mark.parametrize("detection, second", [("", "1/0/0"), ("AutoDetect=rsmi\n", "1//")])
def test_amds_variables_do_not_hide_each_others_gpus(node, detection, second):
    node.run("sh", "-ec", "mkdir /dev/dri; cp -a /dev/nvidia0 /dev/dri/card0; cp -a /dev/nvidia1 /dev/dri/card1")
    start_node(node, detection + "Name=gpu File=/dev/dri/card[0-1]\n", "gpu:2")
    show = "[ $SLURM_PROCID = 0 ] || echo $ROCR_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES/$GPU_DEVICE_ORDINAL"
    assert node.run("srun", "-n2", "--gpus-per-task=1", "sh", "-c", show).strip() == second


@pytest.mark.parametrize("cores, by_nvml, near", [
    (["", ""], {}, ["0", "1"]),
    (["", ""], {"GPU_CPUS": "10"}, ["1", "0"]),
    (["Cores=1", "Cores=0"], {"GPU_CPUS": "01"}, ["1", "0"])])
def test_steps_and_tasks_get_the_gpus_beside_their_cpus(node, cores, by_nvml, near):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the CPUs 0 and 1")
    (node.work / "gpu-list").write_text("0 Fake\n1 Fake\n")
    (node.directory / "gres.conf").write_text(
        "".join(f"Name=gpu File=/dev/nvidia{number} {words}\n" for number, words in enumerate(cores)))
    node.environment |= by_nvml | {"HWLOC_SYNTHETIC": "pack:2 [numa] core:1 pu:1"}
    node.up(conf=ONE_NODE.replace("CPUs=8", "Sockets=2 Gres=gpu:2"))
    show = ("sh", "-c", "echo $(grep Cpus_allowed_list /proc/self/status | cut -f2):$SLURM_STEP_GPUS")
    pairs = [f"{cpu}:{gpu}" for cpu, gpu in enumerate(near)]
    for options in (["--gpus=2", "--gpu-bind=closest"], ["--gpus-per-task=1"]):
        assert sorted(node.run("srun", "-n2", *options, *show).split()) == pairs
    assert node.run("salloc", "-Q", "-n2", "--gpus=2", "srun", "-n1", "-c1", "--gpus=1", *show).strip() in pairs
    assert node.run("sinfo", "-ho%G").strip() == "gpu:2(S:0-1)"


def usage_of(line):
    return dict(item.split("=") for item in line.strip().split(",") if item)


def test_gpu_memory_and_utilisation_are_recorded(node):
    list_gpus(node)
    start_node(node)
    stranger = f"{os.getpid()} 0 {1 << 30}"
    (node.work / "use").write_text(f'printf "{stranger}\\n$$ 0 {300 << 20}\\n$$ 1 {200 << 20}\\n" >list\n'
                                   f"mv list gpu-user; {BLOCK}")
    job = node.submit("srun sh use", "--gpus=2")

    def running_usage():
        return usage_of(node.attempt("sstat", "-nP", "-j", f"{job}.0", "-oTRESUsageInTot").stdout)

    wait_for(lambda: running_usage().get("gres/gpumem") == "500M", "the step's memory to be seen")
    node.release()
    assert node.await_end(job) == "COMPLETED"
    steps = {name: usage_of(usage) for name, usage in node.records("JobID,TRESUsageInTot", "-j", job)}
    assert steps[f"{job}.0"]["gres/gpumem"] == "500M"
    assert int(steps[f"{job}.0"]["gres/gpuutil"]) <= 200
    assert steps[f"{job}.batch"].get("gres/gpumem", "0") == "0"
    report = json.loads(node.run("bulkhead", "report", "--json", job))["gpu"]
    assert (report["gpus"], report["peak_bytes"]["most"]) == (2, 500 << 20)
    assert 0 < report["share"] <= 1
    points = json.loads(node.run("bulkhead", "report", "--json", job))["timeline"]["points"]
    assert max(point["gpu_memory_bytes"] or 0 for point in points) == 500 << 20
    assert max(point["gpu_permille"] or 0 for point in points) > 0
    assert "busy on 2 GPUs, memory 500" in node.run("bulkhead", "report", job)


def await_stall(node):
    wait_for(lambda: node.read("gpu-stall") == "stalled", "NVML to be asked")


def test_a_stalled_driver_delays_no_job_and_leaves_its_use_unknown(node):
    list_gpus(node)
    start_node(node)
    node.complete("true", "--gpus=1")
    (node.work / "gpu-stall").touch()
    job = node.start("true", "--gpus=1")
    await_stall(node)
    node.release()
    assert node.await_end(job) == "COMPLETED"
    assert node.field(job, "Leftovers") == ""
    assert "gpu" not in "".join(usage for [usage] in node.records("TRESUsageInTot", "-j", job))
    assert "use unknown on 1 GPU, memory unknown" in node.run("bulkhead", "report", job)


def add_three_gpus(node):
    (node.directory / "gres.conf").write_text(FILES)
    node.configure(ONE_NODE.replace("RealMemory", "Gres=gpu:3 RealMemory"))
    node.run("scontrol", "reconfigure")


def device_order(node):
    return node.run("srun", "--gpus=1", "sh", "-c", "echo $CUDA_DEVICE_ORDER")


def test_the_agent_serves_while_detection_stalls(node):
    list_gpus(node)
    node.up(conf=ONE_NODE)
    (node.work / "gpu-stall").touch()
    add_three_gpus(node)
    await_stall(node)
    job = node.submit("echo $SLURM_JOB_GPUS", "--gpus=3")
    (node.work / "gpu-stall").unlink()
    assert node.await_end(job) == "COMPLETED"
    assert node.output(job) == "0,1,2\n"


def test_a_driver_that_answers_after_a_long_stall_numbers_the_gpus(node):
    list_gpus(node)
    node.up(conf=ONE_NODE)
    (node.work / "gpu-stall").touch()
    add_three_gpus(node)
    log = Path(node.environment["BULKHEAD_STATE"]) / "agent-n1.log"
    wait_for(lambda: "NVML does not answer" in log.read_text(), "the agent", 60 + PATIENCE)
    assert device_order(node) == "\n"
    (node.work / "gpu-stall").unlink()
    wait_for(lambda: device_order(node) == "PCI_BUS_ID\n", "the answer to count")


def test_a_driver_that_answers_after_a_failure_numbers_the_gpus(node):
    node.up(conf=ONE_NODE)
    add_three_gpus(node)
    assert device_order(node) == "\n"
    list_gpus(node)
    wait_for(lambda: device_order(node) == "PCI_BUS_ID\n", "the answer to count")


def test_a_node_is_drained_until_its_missing_device_is_there(network):
    files = network.directory
    (files / "a0").symlink_to("/dev/zero")
    (files / "a1").symlink_to("/dev/full")
    (files / "b0").symlink_to("/dev/zero")
    (files / "gres.conf").write_text(f"NodeName=n1 Name=gpu File={files}/a[0-1]\n"
                                     f"NodeName=n2 Name=gpu File={files}/b[0-1]\n")
    network.configure(TWO_NODES.replace("RealMemory", "Gres=gpu:2 RealMemory"))
    head, *nodes = (network.add_host(name) for name in ("head", "n1", "n2"))
    head.start_controller()
    for each in nodes:
        each.start_agent()
    wait_for(lambda: head.node_states() == {"n1": "idle", "n2": "drained"}, "n2 to be drained")
    assert f"the device {files}/b1 is missing" in head.run("scontrol", "show", "node", "n2")
    resume = ("scontrol", "update", "NodeName=n2", "State=RESUME")
    head.refusal(*resume)
    (files / "b1").symlink_to("/dev/full")
    wait_for(lambda: head.attempt(*resume).returncode == 0, "the device to be found")
    lines = head.run("srun", "--gpus=3", "sh", "-c", "echo $SLURMD_NODENAME $SLURM_STEP_GPUS")
    assert sorted(lines.splitlines()) == ["n1 0,1", "n2 0"]


def test_a_job_gets_the_cpu_near_its_gpu(network, nvml_directory):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs the CPUs 0 and 1")
    files = network.directory
    (files / "gpu-list").write_text("1 Fake\n")
    (files / "gres.conf").write_text("")
    network.configure(TWO_NODES.replace("n[1-2] CPUs=8", "n1 CPUs=2 Gres=gpu:1"))
    head, node = network.add_host("head"), network.add_host("n1")
    head.start_controller()
    node.start_agent(env={"LD_LIBRARY_PATH": str(nvml_directory), "GPU_LIST": str(files / "gpu-list"),
                          "HWLOC_SYNTHETIC": "pack:2 [numa] core:1 pu:1"})
    wait_for(lambda: head.node_states() == {"n1": "idle"}, "n1 to register")
    show = ("awk", "/^Cpus_allowed_list/ { print $2 }", "/proc/self/status")
    assert head.run("srun", "--cpu-bind=threads", "--gpus=1", *show) == "1\n"
    head.await_empty_queue()
    assert head.run("srun", "--cpu-bind=threads", *show) == "0\n"


def test_memory_for_each_gpu_is_shown_as_asked_and_a_plain_step_has_its_jobs_gpus(node):
    start_node(node)
    job = node.submit("echo $SLURM_MEM_PER_GPU $SLURM_MEM_PER_NODE; squeue -h -o %m -j $SLURM_JOB_ID; srun true; srun --gpus=1 true",
                      "--gpus=3", "--mem-per-gpu=500", "--hold")
    assert node.run("squeue", "-h", "-o", "%m") == "500M\n"
    node.run("scontrol", "release", job)
    assert node.await_end(job) == "COMPLETED"
    assert node.output(job).split() == ["500", "500M"]
    steps = node.run("sacct", "-nP", "-j", f"{job}.0,{job}.1", "-o", "JobID,AllocTRES").splitlines()
    assert ["gres/gpu=3" in steps[-2], "gres/gpu=1" in steps[-1]] == [True, True], steps


@pytest.mark.parametrize("options", [
    "-c1 --gpus-per-task=1",
    "--cpus-per-gpu=4 --exclusive --sockets-per-node=1 --gpus-per-socket=2 --thread-spec=1"])
def test_a_plain_srun_runs_in_a_job_whose_cpus_and_gpus_do_not_pair_up(site, options):
    site.up(conf="SlurmdParameters=config_overrides\nAllowSpecResourcesUsage=YES\nGresTypes=gpu\n"
                 "NodeName=n1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000 Gres=gpu:4\n"
                 "PartitionName=main Nodes=ALL Default=YES\n")
    assert site.run("salloc", "-Q", *options.split(), "srun", "echo", "ran") == "ran\n"


def test_an_update_leaves_a_jobs_gpus_and_tasks_in_step(site):
    site.up(conf=ONE_NODE.replace("CPUs=8", "CPUs=8 Gres=gpu:4") + "GresTypes=gpu\n")
    for options, update, expected in [("-n2 --gpus-per-task=1", "TresPerTask=cpu=4", "8 2"),
                                      ("-G2 --ntasks-per-gpu=2", "TresPerJob=gres/gpu:4", "8 4")]:
        job = site.submit("true", "-H", *options.split())
        site.run("scontrol", "update", f"JobId={job}", update)
        site.run("scontrol", "release", job)
        site.await_end(job)
        assert " ".join(re.findall(r"(?:cpu|gpu)=(\d+)", site.field(job, "AllocTRES"))) == expected
