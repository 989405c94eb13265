"""The manual: its links, and the commands of the getting-started guide."""

import re
import shutil
from pathlib import Path

import pytest

from harness import PATIENCE, as_user

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Those within the project, each as a file and an anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    targets = re.findall(r'\]\(([^)\s]+)\)', text) + re.findall(r'<img[^>]* src="([^"]+)"', text)
    parts = (target.partition("#") for target in targets if not re.match(r"\w+:", target))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_resolves():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert any(anchor for _, _, anchor in found)
    assert [f"{page.name}: {file}#{anchor}" for page, file, anchor in found
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert set(others) - {file for file, _ in links(readme)} == set()


def test_each_stop_of_the_walks_names_a_function_in_its_file():
    page = (SOURCE / "docs/architecture.md").read_text(encoding="utf-8")
    stops = re.findall(r"^\| \d+ \|.*\]\(\.\./(src/[^)]+)\) \| `(\w+)` \|$", page, re.M)
    assert len(stops) == len(re.findall(r"^\| \d+ \|", page, re.M)) > 0
    assert [(file, function) for file, function in stops
            if not re.search(rf"^\w.*\b{function}\(", (SOURCE / file).read_text(), re.M)] == []


def as_script(commands):
    """Which ends at a command that fails, unless its comment says that it does."""
    return re.sub(r"^(.*?) +# fails\b.*", r"if \1; then exit 1; fi", commands, flags=re.M)


def as_pattern(output):
    """Spacing and numbers may differ, and an ellipsis stands for any text."""
    def of_word(word):
        return ".*".join(re.sub(r"\d+", r"[\\d.]+", re.escape(part)) for part in word.split("…"))
    return r"\s+".join(map(of_word, output.split()))


@pytest.mark.root
def test_getting_started_works_as_written(site, programs, namespaces):
    """A block of `sh` is typed, and a block of `text` is part of what the one before prints."""
    blocks = BLOCK.findall((SOURCE / "docs/getting-started.md").read_text(encoding="utf-8"))
    script, expected = "", []
    for language, text in blocks:
        if language == "sh":
            script += f"echo '<block>'\n{as_script(text)}"
            expected.append("")
        else:
            assert language == "text"
            expected[-1] = as_pattern(text)
    assert any(expected)

    shutil.copytree(SOURCE / "scripts", site.work / "scripts")
    (site.work / "build").mkdir()
    (site.work / "build/bin").symlink_to(programs)
    (site.directory / "guide.sh").write_text(script)
    site.run("chmod", "-R", "a+rX", site.directory)
    # The guide names a port, and nothing that it starts may outlive a failure.
    result = site.attempt(
        "unshare", "--net", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc",
        "sh", "-c", 'ip link set lo up && "$@" 2>&1; exit $?', "-", *as_user("nobody"),
        "env", "-i", "PATH=/usr/bin:/bin", f"HOME={site.work}", f"BULKHEAD_BIN={programs}",
        "bash", "-e", site.directory / "guide.sh", timeout=3 * PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    for pattern, printed in zip(expected, result.stdout.split("<block>")[1:], strict=True):
        assert re.search(pattern, printed, re.S), f"{pattern}\n{printed}"
