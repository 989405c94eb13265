"""--mail-type, with a MailProg that writes down how it was called."""

import re

from harness import BLOCK, ONE_NODE, wait_for


def start(site, before=":"):
    program = site.directory / "mail"
    program.write_text(f'#!/bin/sh\ncd {site.work}\n{before}\n'
                       'echo "$1|$2|$3|$#|$SLURM_JOB_ID $SLURM_JOB_MAIL_TYPE" >> letters\n')
    program.chmod(0o755)
    (site.work / "letters").touch()
    site.up(conf=ONE_NODE + f"MailProg={program}\nMailDomain=example.org\n")


def letters(site, count):
    wait_for(lambda: site.read("letters").count("\n") >= count, f"{count} letters")
    return re.sub(r"\d\d:\d\d:\d\d", "T", site.read("letters")).splitlines()


def test_the_program_is_called_as_slurm_calls_it(site):
    start(site)
    job = site.submit("exit 3", "-J", "a $(b)", "--mail-type=ALL", "--mail-user=me,you@lab.example")
    to = "me@example.org,you@lab.example"
    assert letters(site, 2) == [
        f"-s|Slurm Job_id={job} Name=a $(b) Began, Queued time T|{to}|3|{job} Began",
        f"-s|Slurm Job_id={job} Name=a $(b) Failed, Run time T, FAILED, ExitCode 3|{to}|3|{job} Failed"]


def test_an_array_gets_one_summary(site):
    start(site)
    job = site.submit("exit $SLURM_ARRAY_TASK_ID", "-J", "x", "-a", "0-2", "--mail-type=END")
    assert letters(site, 1)[0].split("|")[1] == (
        f"Slurm Array Summary Job_id={job}_* ({job}) Name=x Ended, Mixed, ExitCode [0-2]")


def test_an_address_cannot_be_an_option_a_command_or_a_file(site):
    start(site)
    for address in ("-Sx=y", "|true", "/dev/null", "me,-x", "a b", "plain"):
        site.await_end(site.submit("true", "--mail-type=END", f"--mail-user={address}"))
    assert [letter.split("|")[2] for letter in letters(site, 1)] == ["plain@example.org"]
    assert (site.state / "controller.log").read_text().count("is not a plain address") == 5


def test_a_stalled_program_holds_up_no_job(site):
    start(site, before=f"touch called; {BLOCK}")
    site.submit("true", "--mail-type=END")
    site.await_file("called")
    assert site.complete("echo ran", "--mail-type=END") == "ran\n"
    site.release()
    assert len(letters(site, 2)) == 2
