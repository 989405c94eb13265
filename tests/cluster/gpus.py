"""A node with three GPUs that are ordinary devices, in a /dev of its own."""

from harness import ONE_NODE

# Copies of zero, full and random, which no test's job needs for anything else.
PRIVATE_DEV = ("mkdir dev; mount -t tmpfs -o mode=755 none dev; mkdir dev/shm;"
               "cp -a /dev/null /dev/urandom dev; ln -s /proc/self/fd dev/fd;"
               "mknod -m 666 dev/nvidia0 c 1 5; mknod -m 666 dev/nvidia1 c 1 7;"
               "mknod -m 666 dev/nvidia2 c 1 8; mount --bind dev /dev")
FILES = "Name=gpu File=/dev/nvidia[0-2]\n"

# Prints the GPUs that can be opened, and then those that CUDA is told of, as in "12/0,1".
SHOW = ('can=; for n in 0 1 2; do if true 2>/dev/null </dev/nvidia$n; then can=$can$n; fi; done;'
        'echo "$can/${CUDA_VISIBLE_DEVICES-}"')


def start_node(site, gres_conf=FILES, gres="gpu:3", settings=""):
    (site.directory / "gres.conf").write_text(gres_conf)
    site.up(conf=ONE_NODE.replace("RealMemory", f"Gres={gres} RealMemory") + settings)


def check_fences(site):
    """Of jobs and of steps, on a node that is idle."""
    first = site.start(SHOW, "--gres=gpu:1")
    assert site.output(first) == "0/0\n"
    assert site.complete(SHOW) == "/\n"
    (site.work / "show").write_text(SHOW)
    script = """sh show; echo $SLURM_JOB_GPUS
        srun -Q -n1 --overlap sh show
        srun -Q -n1 -c1 --gpus=1 sh -c 'sh show; touch held; until [ -e done ]; do sleep 0.05; done' &
        until [ -e held ]; do sleep 0.05; done
        srun -Q -n1 -c1 --gpus=1 sh -c 'sh show; echo $SLURM_STEP_GPUS' >second
        touch done; wait
        srun -Q -n1 sh show"""
    job = site.submit(script, "--gpus=2", "-n2")
    assert site.await_end(job) == "COMPLETED", site.output(job)
    assert site.output(job).split() == ["12/0,1", "1,2", "12/0,1", "1/0", "12/0,1"]
    assert site.read("second").split() == ["2/0", "2"]
    assert "device_fence" in site.field(job, "Guarantees").split(",")


def check_task_fences(site):
    """Where cgroup.conf has ConstrainDevices=yes."""
    def seen(*options):
        lines = site.run("srun", "-l", *options, "sh", "-c", SHOW)
        return [line.split()[1] for line in sorted(lines.splitlines())]

    assert seen("-n3", "--gpus-per-task=1") == ["0/0", "1/0", "2/0"]
    assert seen("-n3", "--gpus=3", "--gpu-bind=mask_gpu:0x5,2") == ["02/0,1", "1/0", "02/0,1"]
    assert seen("-n2", "--gpus-per-task=1", "--gpu-bind=none") == ["01/0,1", "01/0,1"]
    (site.work / "show").write_text(SHOW)
    assert site.complete("srun --gres=none sh show; srun sh show", "--gpus=2").split() == ["/", "01/0,1"]
