"""Jobs that live at their memory limit, and must be left alone."""

import pytest

from guest import MB, data_file, shell

SECONDS = 9  # well past the guard's patience
SQL = """
PRAGMA mmap_size = 1000000000;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
SELECT sum(length(hex(substr(b, 1, 8)))) FROM n JOIN t ON t.rowid = 1 + i * 7919 % 20000;
"""


def repeated(line):
    """`line`, again and again, failing if it ever does."""
    return f"timeout {SECONDS} sh -ec 'while :; do {line}; done'; [ $? = 124 ]"


JOBS = {
    "reads a file in a loop": f"misbehave stream 24 /scratch/big {SECONDS}",
    "scans a mapped file": f"misbehave scan 24 /scratch/big {SECONDS}",
    "reads a far larger mapped file at random": f"misbehave thrash 0 /scratch/big 4 {SECONDS}",
    "writes a large file": repeated("misbehave fill /scratch/written 100"),
    "stays just under its limit": f"misbehave hog 44 {SECONDS}",
    "tar": repeated("tar -cf /scratch/big.tar -C /scratch big"),
    "sort": repeated("head -c 60M /scratch/big | basenc --base64 | sort -S 32M -T /scratch >/dev/null"),
    "a compiler": repeated("cat /scratch/hot >/dev/null; cc -O1 -c -o /scratch/a.o /scratch/a.c"),
    "SQLite with mmap": repeated("sqlite3 /scratch/rows.db <query.sql"),
}


@pytest.fixture(scope="module", autouse=True)
def inputs():
    shell("""for i in $(seq 40); do echo "int f$i(int x) { return x * $i; }"; done >a.c
             sqlite3 rows.db 'CREATE TABLE t AS SELECT zeroblob(4000) AS b FROM generate_series(1, 20000)'
             sync; dd if=rows.db iflag=nocache count=0 status=none""")


@pytest.mark.parametrize("name", JOBS)
def test_is_spared(name, site, contained):
    data_file("big", 192)
    data_file("hot", 64)
    (site.work / "query.sql").write_text(SQL)
    report = contained(JOBS[name], "--mem=48")
    assert report["state"] == "COMPLETED", report
    assert report["max_rss_bytes"] + report["cache_bytes"] > 40 * MB, "it never came near its limit"
