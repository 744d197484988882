"""What the command offers before there are any settings: completions, and an example shop."""

import subprocess

import pytest

from harness.project import EXAMPLES


def test_bash_completes_a_command_an_option_and_a_value(project):
    (project.folder / "completions").write_text(project.sika("completions", "bash"))

    def complete(*words):
        script = 'source completions; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sika sika "${@: -1}" "${@: -2:1}"'
        command = ["bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", "sika", *words]
        return subprocess.check_output(command, cwd=project.folder, text=True).split()

    assert complete("rec") == ["record-payment", "record-refund", "reconcile"]
    assert complete("redeliver", "--wi") == ["--withheld"]
    assert complete("init", "--provider", "mt") == ["mtn-momo"]


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell", "elvish"])
def test_other_shells_get_a_script_too(project, shell):
    assert "record-refund" in project.sika("completions", shell)


@pytest.mark.parametrize(
    ("language", "program"), [("python", "shop.py"), ("node", "shop.js"), ("php", "public/index.php")]
)
def test_example_writes_the_tested_shop_and_never_over_the_user_s_own(project, language, program):
    project.sika("example", language)
    shop = project.folder / "shop"
    written = {path.relative_to(shop): path.read_text() for path in shop.rglob("*") if path.is_file()}
    assert written == {name: (EXAMPLES / language / name).read_text() for name in written}
    sources = (EXAMPLES / language).glob("**/*.php" if language == "php" else program)
    assert {path.relative_to(EXAMPLES / language) for path in sources} <= written.keys()

    (shop / program).write_text("mine")
    assert "shop exists already" in project.run("example", language, status=2).stderr
    assert (shop / program).read_text() == "mine"
