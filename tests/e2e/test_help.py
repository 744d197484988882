"""What the command offers before there are any settings: completions, and an example shop."""

import subprocess

import pytest


def test_bash_completes_a_command_an_option_and_a_value(project):
    (project.folder / "completions").write_text(project.sika("completions", "bash"))

    def complete(*words):
        script = 'source completions; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sika sika "${@: -1}" "${@: -2:1}"'
        command = ["bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", "sika", *words]
        return subprocess.check_output(command, cwd=project.folder, text=True).split()

    assert complete("rec") == ["record-refund", "reconcile"]
    assert complete("redeliver", "--wi") == ["--withheld"]
    assert complete("init", "--provider", "mt") == ["mtn-momo"]


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell", "elvish"])
def test_other_shells_get_a_script_too(project, shell):
    assert "record-refund" in project.sika("completions", shell)
