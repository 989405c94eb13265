from pathlib import Path

from guest import MB, PUBLIC, data_file, drop_caches, field, meminfo_mb, node_conf, swap
from harness import wait_for

THRASH = "misbehave thrash 112 {} 8 {}"


def thrash(seconds=120):
    return THRASH.format(data_file("hot", 64), seconds)


def test_on_a_fast_disk_the_offender_dies_first_and_the_rest_goes_on(contained):
    report = contained(f"sleep 600 & {thrash()}; kill -0 $! && echo bystander lives", "--mem=128")
    assert (report["state"], report["cause"]) == ("OUT_OF_MEMORY", "job_limit")
    assert report["output"] == "bystander lives\n"
    assert "thrashing" in report["errors"].splitlines()[-1]


def test_on_a_fast_disk_swap_thrashing_ends(site):
    (site.directory / "cgroup.conf").write_text("ConstrainSwapSpace=yes\nAllowedSwapSpace=200\n")
    site.up(conf=node_conf())
    with swap():
        job = site.submit("misbehave churn 200 8 120")
        assert site.await_end(job) == "OUT_OF_MEMORY"
    assert "thrashing" in site.output(job)


def test_the_rest_dies_if_the_stall_goes_on(contained):
    report = contained(f"for i in 1 2 3 4 5 6; do {thrash()}; done; echo finished", "--mem=128")
    assert (report["state"], report["output"]) == ("OUT_OF_MEMORY", "")


def test_a_job_can_ask_to_be_warned(contained):
    report = contained(f"trap 'echo warned; exit 0' USR1; {thrash()} & wait", "--mem=128",
                       "--guard-signal=USR1")
    assert (report["state"], report["output"]) == ("COMPLETED", "warned\n")


def test_a_site_can_have_the_guard_only_warn(site):
    site.up(conf=node_conf("Guard=warn\nGuardSeconds=2"))
    job = site.submit(thrash(8))
    assert site.await_end(job) == "COMPLETED"
    assert "would have killed" in site.field(job, "Warnings")


def test_a_busy_gpu_counts_as_progress(contained):
    report = contained(f"echo $$ >gpu; exec {thrash(10)}", "--mem=128",
                       env={"LD_LIBRARY_PATH": str(PUBLIC), "GPU_USER": "gpu"})
    assert report["state"] == "COMPLETED"


def test_under_the_cap_on_all_jobs_the_largest_gives_way_not_the_one_that_stalls(site):
    site.up()
    hot = data_file("hot", 64)
    drop_caches()
    heap = meminfo_mb("MemAvailable") - 64 - 150
    large = site.submit(f"misbehave hog {heap} 600", "--no-requeue")
    [jobs] = Path("/sys/fs/cgroup").glob("bulkhead-*/jobs")
    wait_for(lambda: field(jobs / "memory.stat", "anon") >= heap * MB, "the large job to fill")
    left = (int((jobs / "memory.max").read_text()) - field(jobs / "memory.stat", "anon")) // MB
    small = site.submit(f"misbehave thrash {left - 24} {hot} 4 15")
    assert site.await_end(large) == "NODE_FAIL"
    assert "other jobs stalled" in site.output(large)
    assert site.await_end(small) == "COMPLETED"
