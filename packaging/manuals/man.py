"""A command's manual page."""

import re
from pathlib import Path

from commands import Command, Option, Row

NOTES = Path(__file__).parent


def roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"),
                           ("~", r"\(ti"), ("^", r"\(ha")):
        text = text.replace(plain, escaped)
    text = re.sub(r"[^\0-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)
    return rf"\&{text}" if text.startswith(".") else text


def bold(text: str) -> str:
    return rf"\%\fB{roff(text)}\fR"


def describe_option(option: Option) -> list[str]:
    value = rf"=\fI{roff(option.value)}\fR" if option.value else ""
    if option.is_value_optional:
        value = f"[{value}]"
    return [".TP", ", ".join(map(bold, option.names)) + value, roff(option.help)]


def describe_rows(rows: list[Row]) -> list[str]:
    lines = []
    for row in rows:
        verdict = row.support.capitalize() + (f": {row.note}." if row.note else ".")
        lines += [".PP", ", ".join(map(bold, row.names))]
        if row.support != "supported":
            lines += [".RS", roff(verdict), ".RE"]
    return lines


def description(command: Command) -> list[str]:
    lines = []
    for line in command.description:
        # An indented line is one of several forms of the command.
        lines += [".br", roff(line), ".br"] if line.startswith(" ") else [roff(line)]
    for operand in command.positionals:
        lines += [".TP", rf"\fI{roff(operand.names[0])}\fR", roff(operand.help)]
    return lines


def sections(command: Command, related: list[Command]) -> dict[str, list[str]]:
    tables = dict(command.tables)
    lacking = [row for row in tables.pop("Options", []) if row.support != "supported"]
    return {
        "NAME": [rf"{roff(command.page)} \- {roff(command.purpose)}"],
        "SYNOPSIS": [rf"{bold(command.name)} [\fIOPTION\fR...] {roff(command.operands)}".strip()],
        "DESCRIPTION": description(command),
        "COMMANDS": [line for child in command.subcommands
                     for line in (".TP", f"{bold(child.page)}(1)", roff(child.purpose))],
        "OPTIONS": [line for option in command.options for line in describe_option(option)],
        "OPTIONS OF SLURM THAT ARE NOT HONOURED": describe_rows(lacking),
        "ENVIRONMENT": describe_rows(tables.pop("Variables", [])),
        **{title.upper(): describe_rows(rows) for title, rows in tables.items()},
        "EXAMPLE": [".EX", *map(roff, command.examples), ".EE"] if command.examples else [],
        "SEE ALSO": [", ".join(f"{bold(other.page)}(1)" for other in related if other is not command)],
    }


def manual_page(command: Command, related: list[Command], version: str) -> str:
    lines = [f'.TH {roff(command.page.upper())} 1 "" "Bulkhead {version}" "Bulkhead manual"',
             ".nh", ".ad l"]
    notes = NOTES / f"{command.page}.roff"
    for title, body in sections(command, related).items():
        if title == "SEE ALSO" and notes.exists():
            lines += notes.read_text().splitlines()
        if any(body):
            lines += [f".SH {title}", *(body[1:] if body[0] == ".PP" else body)]
    return "\n".join(lines) + "\n"
