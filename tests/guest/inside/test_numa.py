"""Binding on a kernel with two NUMA nodes, of two CPUs each."""

import guest  # noqa: F401 (it refuses to run outside a guest, and finds the cluster tests' helpers)
from harness import ONE_NODE

# Prints the task's CPUs, the policy of its stack and its GPUs.
SHOW = ("sh", "-c", "echo $SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)"
                    " $(grep -w stack /proc/self/numa_maps | cut -d' ' -f2) $SLURM_STEP_GPUS")


def test_tasks_get_the_cpus_memory_and_gpus_of_one_numa_node(site):
    (site.directory / "gres.conf").write_text("Name=gpu File=/dev/full Cores=2-3\nName=gpu File=/dev/zero Cores=0-1\n")
    site.up(conf=ONE_NODE.replace("CPUs=8 RealMemory=4000", "Sockets=2 CoresPerSocket=2 RealMemory=600 Gres=gpu:2"))

    def seen(options):
        return [line[2:] for line in sorted(site.run("srun", *options.split(), *SHOW).splitlines())]

    assert seen("-n4 --mem-bind=local") == ["0 bind:0", "2 bind:1", "1 bind:0", "3 bind:1"]
    assert seen("-n2 -c2 --mem-bind=prefer,map_mem:1,0 --gpus=2 --gpu-bind=closest") == [
        "0-1 prefer:1 1", "2-3 prefer:0 0"]
    assert seen("-n1 -c2 --mem-bind=mask_mem:3 --gpus=1") == ["2-3 bind:0-1 0"]
    assert seen("-n2 --mem-bind=rank --cpu-bind=ldoms") == ["0 bind:0", "2 bind:1"]
