"""Completions for bash and zsh."""

import re
from pathlib import Path
from shlex import quote

from commands import Command, Option

HERE = Path(__file__).parent

# What completes a value is a list of words, or one of these. names.sh asks the cluster for most.
KIND_OF_OPTION = {
    "@partitions": "partition partitions",
    "@nodes": "nodelist exclude node",
    "@jobs": "jobs jobid",
    "@accounts": "account accounts",
    "@qos": "qos",
    "@users": "user users",
    "@directories": "chdir",
}


def field_names(command: Command, option: Option) -> list[str]:
    """Where fields have letters too, --Format takes their names, and elsewhere --format does."""
    titles = [title for title in command.tables if "fields" in title.lower()]
    fields = [name for title in titles for name in command.supported(title)]
    has_letters = any("%" in name for name in fields)
    if option.names[-1] != ("--Format" if has_letters else "--format"):
        return []
    return sorted({name.split()[0] for name in fields if name[0].isalpha()})


def value_kind(command: Command, option: Option) -> str:
    if re.fullmatch(r"[\w-]+(\|[\w-]+)+", option.value):
        return option.value.replace("|", " ")
    if re.search("FILE|PATH|PATTERN|PROGRAM|SCRIPT", option.value):
        return "@files"
    # In the commands that list, --nodes takes names, and in those that submit a count.
    names = "nodelist" if option.value == "HOSTS" else option.names[-1].lstrip("-")
    for kind, options in KIND_OF_OPTION.items():
        if names in options.split():
            return kind
    return "@directories" if option.value == "DIR" else " ".join(field_names(command, option))


def runs_a_command(command: Command) -> bool:
    return command.name in ("srun", "salloc", "bulkhead run", "bulkhead up")


def operand_kind(command: Command) -> str:
    forms = [line.split()[0] for line in command.description if re.match(r"  \w", line)]
    verbs = command.supported("Verbs") or [verb for form in forms for verb in form.split("|")]
    if words := [child.words[-1] for child in command.subcommands] or verbs:
        return " ".join(dict.fromkeys(words))
    if runs_a_command(command):
        return "@commands"
    if "JOB" in command.operands:
        return "@jobs"
    return "@files" if command.operands else ""


def bash_case(command: Command) -> str:
    spelled = [option.names[-1] + ("=" if option.value and not option.is_value_optional else "")
               for option in command.options]
    values = [f"[{quote(name)}]={quote(value_kind(command, option))}"
              for option in command.options if option.value and not option.is_value_optional
              for name in option.names]
    return (f"    {quote(command.name)})\n"
            f"        options={quote(' '.join(spelled))}\n"
            f"        operands={quote(operand_kind(command))}\n"
            f"        values=({' '.join(values)}) ;;\n")


def bash_completion(commands: list[Command]) -> str:
    """For all commands, though it takes on only `bulkhead`: the rest may be Slurm's here."""
    cases = "".join(bash_case(each) for command in commands for each in command.family())
    return ((HERE / "names.sh").read_text() + "\n" + (HERE / "complete.bash").read_text() +
            f"\n_bulkhead_describe() {{\n    case $1 in\n{cases}    *) return 1 ;;\n    esac\n}}\n"
            "\ncomplete -F _bulkhead bulkhead\n")


def bash_alias(command: Command) -> str:
    return f'. "${{BASH_SOURCE[0]%/*}}/bulkhead" && complete -F _bulkhead {command.name}\n'


def zsh_text(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_action(kind: str) -> str:
    own = {"": " ", "@files": "_files", "@directories": "_files -/", "@users": "_sequence _users"}
    if kind in own:
        return own[kind]
    if kind.startswith("@"):
        return f"{{_bulkhead_offer {kind}}}"
    return f"_sequence compadd - {kind}"


def zsh_specs(command: Command) -> list[str]:
    specs = []
    for option in command.options:
        for name in option.names:
            joint = value = ""
            if option.value:
                is_long = name.startswith("--")
                joint = ("=-" if is_long else "-") if option.is_value_optional else "=" if is_long else "+"
                value = (f"{'::' if option.is_value_optional else ':'}{zsh_text(option.value)}:"
                         f"{zsh_action(value_kind(command, option))}")
            specs.append(f"*{name}{joint}[{zsh_text(option.help)}]{value}")
    kind = operand_kind(command)
    if command.subcommands:
        names = " ".join(f"{child.words[-1]}\\:{quote(child.purpose)}" for child in command.subcommands)
        return [*specs, f"1:command:(({names}))",
                f"*::argument:{{_call_function - _{command.page}-$words[1]-arguments}}"]
    if kind == "@commands":
        return [*specs, "*::command:_normal"]
    if kind and not kind.startswith("@"):
        return [*specs, f"1:verb:({kind})", "*:argument: "]
    return [*specs, f"*:argument:{zsh_action(kind)}"] if kind else specs


def zsh_function(command: Command) -> str:
    specs = " \\\n    ".join(map(quote, zsh_specs(command)))
    return f"_{command.page}-arguments() {{\n  _arguments -s -S \\\n    {specs}\n}}\n"


def zsh_completion(command: Command) -> str:
    functions = "\n".join(map(zsh_function, command.family()))
    return (f"#compdef {command.name}\n\n{(HERE / 'names.sh').read_text()}\n"
            f"{(HERE / 'complete.zsh').read_text()}\n{functions}\n"
            f"local _bulkhead_program=$words[1]\n_{command.page}-arguments\n")
