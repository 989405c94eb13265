"""Every command's --help, manual page and completions."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest

from installing import PATIENCE, Cluster, run


@pytest.fixture(scope="module")
def helps(prefix):
    """By command, such as "sbatch" or "bulkhead up"."""
    found = {}
    waiting = [[path.name] for path in (prefix / "bin").iterdir()]
    for words in waiting:
        text = found[" ".join(words)] = run(prefix / "bin" / words[0], *words[1:], "--help")
        listed = text.partition("\nSubcommands:\n")[2].partition("\n\n")[0]
        waiting += [[*words, name] for name in re.findall(r"^  (\S+)", listed, re.M)]
    assert {"sbatch", "seff", "bulkhead simulate", "bulkhead top", "bulkhead web"} <= found.keys()
    return found


def options_in(text):
    """The long options that a --help describes."""
    described = re.split(r"^Ignored, with|^Not supported", text, flags=re.M)[0]
    return set(re.findall(r"^ {2,6}(?:-\S, ?)?(--[\w-]+)", described, re.M))


def test_every_help_has_an_example_of_its_command(helps):
    lacking = [name for name, text in helps.items()
               if not re.search(rf"^Example:\s.*\b{name}\b", text, re.M | re.S)]
    assert lacking == []


def test_every_option_is_in_its_manual_page(prefix, helps):
    for name, text in helps.items():
        source = (prefix / f"share/man/man1/{name.replace(' ', '-')}.1").read_text()
        page = source.replace("\\-", "-")
        entries = page.partition(".SH OPTIONS\n")[2].partition("\n.SH")[0].split(".TP\n")[1:]
        listed = {option for entry in entries
                  for option in re.findall(r"fB(--[\w-]+)", entry.splitlines()[0])[:1]}
        assert listed == options_in(text) and len(listed) == len(entries), name
        assert ".SH EXAMPLE" in page, name


def test_the_pages_are_well_formed(prefix):
    if not shutil.which("groff"):
        pytest.skip("needs groff")
    result = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-P-cbou", "-rLL=200n",
                             *(prefix / "share/man/man1").iterdir()], capture_output=True, text=True)
    assert result.stderr == ""
    for expected in ("--job-name=NAME", "--listen=HOST:PORT", "--interval=SECONDS\n",
                     "SBATCH_PARTITION", "Refused: there are no burst buffers."):
        assert expected in result.stdout


@pytest.fixture(scope="module")
def cluster(prefix, public_directory):
    directory = public_directory / "completion"
    directory.mkdir()
    cluster = Cluster(prefix / "bin", directory)
    try:
        cluster.up(conf="NodeName=n1\nPartitionName=short Nodes=n1 Default=YES\n"
                        "PartitionName=lengthy Nodes=n1\n")
        assert cluster.submit("true", "--hold") == "1"
        (cluster.work / "script.sh").touch()
        yield cluster
    finally:
        cluster.close()


class Shell:
    """An interactive shell on a terminal."""

    def __init__(self, command, setup, cluster):
        self.terminal, far_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=far_end, stdout=far_end, stderr=far_end,
            cwd=cluster.work, env=cluster.environment | {
                "TERM": "dumb", "INPUTRC": "/dev/null", "BULKHEAD_COMPLETION_SECONDS": str(PATIENCE)})
        os.close(far_end)
        self.type(f"{setup}; PS1='pro''mpt>'\n")

    def type(self, keys):
        """Returns what the shell shows until it prompts after a line."""
        os.write(self.terminal, keys.encode())
        shown = ""
        while not re.search(r"\n[^\n]*prompt>[^\n]*$", shown) or ("\t" in keys and "[[" not in shown):
            assert select.select([self.terminal], [], [], PATIENCE)[0], shown
            shown += os.read(self.terminal, 65536).decode(errors="replace")
        return shown

    def complete(self, line):
        shown = self.type(f"{line}\t\x01show \n")
        return re.search(r"\[\[(.*)\]\]", shown)[1]


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, prefix, cluster):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    share = shlex.quote(str(prefix / "share"))
    show = """show() { echo "["'['"$*]"']'; }; """
    if request.param == "bash":
        shell = Shell(["bash", "--norc", "-i"],
                      f'{show}for f in {share}/bash-completion/completions/*; do . "$f"; done', cluster)
    else:
        shell = Shell(["zsh", "-f", "-i"],
                      f"{show}bindkey -e; fpath=({share}/zsh/site-functions $fpath); "
                      "autoload compinit; compinit -u -D", cluster)
    yield shell
    shell.process.kill()
    shell.process.wait()
    os.close(shell.terminal)


def test_completions(shell):
    for typed, rest in [
        ("sbatch --job-n", "ame"),
        ("sbatch -J x scr", "ipt.sh"),
        ("sbatch --partition=len", "gthy"),
        ("squeue -p short,len", "gthy"),
        ("squeue --Format=JobID,Partit", "ion"),
        ("sacct -o MaxRSSN", "ode"),
        ("scancel ", "1"),
        ("scontrol reconf", "igure"),
        ("sacctmgr mod", "ify"),
        ("bulkhead doc", "tor"),
        ("bulkhead why ", "1"),
        ("bulkhead up --ena", "ble"),
        ("bulkhead run --guard wa", "rn"),
        ("bulkhead simulate --sw", "f"),
        ("bulkhead web --lis", "ten"),
        ("scontrol tok", "en"),
    ]:
        assert shell.complete(typed).rstrip(",=") == typed + rest
