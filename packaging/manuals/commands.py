"""Reads what a command takes from its --help and from docs/compatibility.md.

Both are made from the option tables, so nothing here describes an option a second time.
"""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

# "  -s, --steps[=LIST]   list running steps"
GETOPT_LINE = re.compile(r" +(?:(-\S), )?(--[\w-]+)(?:=(\S+)|\[=(\S+)\])? +([^-\s].*)")
# CLI11 starts the help in this column, or on the next line.
HELP_COLUMN = 30


@dataclass
class Option:
    names: list[str]  # "-p", "--partition"
    value: str  # what stands for its value, if it takes one
    help: str
    is_value_optional: bool = False


@dataclass
class Row:
    """Of a table in compatibility.md."""

    names: list[str]
    support: str
    note: str


@dataclass
class Command:
    words: list[str]  # "bulkhead", "up"
    operands: str = ""
    description: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    positionals: list[Option] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    subcommands: list["Command"] = field(default_factory=list)
    tables: dict[str, list[Row]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def page(self) -> str:
        return "-".join(self.words)

    @property
    def purpose(self) -> str:
        first = re.split(r"\.(?: |$)", self.description[0])[0]
        return first if self.words == ["bulkhead"] else first[0].lower() + first[1:]

    def family(self) -> list["Command"]:
        return [self] + [each for child in self.subcommands for each in child.family()]

    def supported(self, title: str) -> list[str]:
        rows = self.tables.get(title, [])
        return [name for row in rows if row.support == "supported" for name in row.names]


def help_of(programs: Path, words: list[str]) -> list[str]:
    call = [str(programs / words[0]), *words[1:], "--help"]
    return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def read_slurm_command(programs: Path, name: str, page: str) -> Command:
    usage, *lines = help_of(programs, [name])
    command = Command([name], usage.partition("[OPTION...]")[2].strip(), tables=tables_of(page, name))
    heading = ""
    for line in lines:
        if option := GETOPT_LINE.fullmatch(line):
            letter, long, value, optional, text = option.groups("")
            names = [letter, long] if letter else [long]
            command.options.append(Option(names, value or optional, text, bool(optional)))
        elif line == "Example:" or (heading and re.fullmatch(r"\S.*:", line)):
            heading = line
        elif line and heading == "Example:":
            command.examples.append(line.strip())
        elif line and not heading:
            command.description.append(line)
    return command


def cli11_entries(lines: list[str]) -> list[tuple[str, str]]:
    """The names and the help of each option or subcommand."""
    entries: list[tuple[str, str]] = []
    for line, following in zip(lines, [*lines[1:], ""]):
        if line.startswith("   "):
            continue
        if following.startswith("   "):
            entries.append((line.strip(), following.strip()))
        else:
            entries.append((line[:HELP_COLUMN].strip(), line[HELP_COLUMN:]))
    return entries


def cli11_option(spelling: str, text: str) -> Option:
    names, _, rest = spelling.partition(" ")
    kind = re.split(r" ?(?:REQUIRED|Needs:|Excludes:)", rest)[0]
    if choices := re.search(r"\{(.*?)\}", kind):
        value = choices[1].replace(",", "|")
    else:
        # Less the name of its check, as in "N:POSITIVE".
        value = re.sub(r":(POSITIVE|NONNEGATIVE|U?INT|FLOAT)$", "", kind.partition(" ")[0])
    return Option(names.split(","), value, text)


def read_bulkhead_command(programs: Path, words: list[str]) -> Command:
    command = Command(words)
    sections: dict[str, list[str]] = {}
    body: Optional[list[str]] = None
    indent = ""
    for line in help_of(programs, words):
        # A group of options is indented as a whole, under headings in brackets.
        indent = "  " if line.startswith("[") else indent if line.startswith(" ") else ""
        line = line.removeprefix(indent)
        if line.startswith("Usage: "):
            command.operands = line.partition("[OPTIONS]")[2].strip()
            body = []
        elif body is None:
            command.description.append(line)
        elif re.match(r"[A-Z][\w ]*:", line):
            title, _, rest = line.partition(":")
            body = sections.setdefault(title, [])
            body += [rest] if rest else []
        elif line.strip() and not line.startswith("["):
            body.append(line)
    command.examples = [line.strip() for line in sections.pop("Example", [])]
    if any(" -- " in example for example in command.examples):
        command.operands += "[-- COMMAND [ARGUMENT...]]"
    for title, lines in sections.items():
        for spelling, text in cli11_entries(lines):
            if title == "Subcommands":
                command.subcommands.append(read_bulkhead_command(programs, [*words, spelling]))
            elif title == "Positionals":
                command.positionals.append(cli11_option(spelling, text))
            else:
                command.options.append(cli11_option(spelling, text))
    return command


def tables_of(page: str, name: str) -> dict[str, list[Row]]:
    section = page.partition(f"\n### {name}\n")[2].partition("\n#")[0]
    tables: dict[str, list[Row]] = {}
    for table in filter(None, section.strip().split("\n\n")):
        head, _, *rows = (
            [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        tables[head[0].replace("`", "")] = [
            Row(re.findall(r"`([^`]*)`", names), support, note) for names, support, note in rows
        ]
    return tables
