"""generate.py PROGRAMS COMPATIBILITY_PAGE VERSION OUTPUT SLURM_COMMAND...

Writes manual pages and completions below OUTPUT/PACKAGE/share.
"""

import shutil
import sys
from pathlib import Path

from commands import read_bulkhead_command, read_slurm_command
from completion import bash_alias, bash_completion, zsh_completion
from man import manual_page


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def main(programs: str, page: str, version: str, output: str, *names: str) -> None:
    tables = Path(page).read_text(encoding="utf-8")
    bulkhead = read_bulkhead_command(Path(programs), ["bulkhead"])
    slurm = [read_slurm_command(Path(programs), name, tables) for name in names]
    ours = Path(output, "bulkhead/share")
    theirs = Path(output, "bulkhead-slurm-commands/share")
    for share in ours, theirs:
        shutil.rmtree(share, ignore_errors=True)

    write(ours / "bash-completion/completions/bulkhead", bash_completion([bulkhead, *slurm]))
    write(ours / "zsh/site-functions/_bulkhead", zsh_completion(bulkhead))
    for command in slurm:
        write(theirs / f"bash-completion/completions/{command.page}", bash_alias(command))
        write(theirs / f"zsh/site-functions/_{command.page}", zsh_completion(command))
        write(theirs / f"man/man1/{command.page}.1", manual_page(command, [bulkhead, *slurm], version))
    # The build takes bulkhead.1 for the sign that all are written.
    for command in reversed(bulkhead.family()):
        related = slurm if command is bulkhead else [bulkhead]
        write(ours / f"man/man1/{command.page}.1", manual_page(command, related, version))


if __name__ == "__main__":
    main(*sys.argv[1:])
