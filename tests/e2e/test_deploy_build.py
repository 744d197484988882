"""How `sika deploy` and `infra/release` call Cargo Lambda. A stand-in for cargo spares the tests a release build."""

import re
import shutil
import subprocess

import pytest

from harness.pages import Page
from harness.processes import ROOT, TOOLS
from harness.stack import Stack, stand_in

CARGO_LAMBDA = TOOLS / "test/bin/cargo-lambda"
# In place of a build, it prints its arguments, has the real Cargo Lambda look for Zig, and fails.
CARGO = """[ "$1 $2" = "lambda build" ] || exit 0
echo "cargo $*"
cd / && cargo-lambda lambda system --output-format json
exit 1"""


@pytest.fixture
def as_pipx_installs(project):
    """A PATH that has a link to Cargo Lambda, and not the rest of its virtual environment."""
    folder = project.folder / "bin"
    stand_in(folder, "cargo", CARGO)
    stand_in(folder, "sam", "exit 0")
    stand_in(folder, "rustc", "echo host")
    (folder / "cargo-lambda").symlink_to(CARGO_LAMBDA)
    return f"{folder}:/usr/bin:/bin"


def check_build(output, processor):
    assert re.search(rf"--target[= ]{processor}-unknown-linux-gnu\.2\.34 ", output), output
    assert "-m ziglang" in output


def test_deploy_builds_for_lambda_s_glibc_with_the_zig_that_pipx_hides(project, as_pipx_installs):
    stack = Stack(project)
    failed = project.run("deploy", "--alarm-email", "oncall@example.com", status=2, PATH=as_pipx_installs)
    check_build(failed.stdout, "x86_64")
    assert "nothing was deployed" in failed.stderr
    assert not any(stack.state().values())

    env = {**project.env, "PATH": as_pipx_installs}
    unaided = subprocess.run(["cargo", "lambda", "build"], cwd=project.folder, env=env, capture_output=True, text=True)
    assert "install_options" in unaided.stdout


def test_the_documented_build_of_one_function_names_the_stack_s_cpu():
    (block,) = [code for code in Page(ROOT / "docs/deploy.md").code("sh") if "cargo lambda build" in code]
    assert re.findall(r"--target (\S+)", block) == ["x86_64-unknown-linux-gnu.2.34"]


def test_the_release_script_does_the_same_and_packs_only_tracked_files(project, as_pipx_installs):
    checkout = project.folder / "checkout"
    shutil.copytree(ROOT / "infra", checkout / "infra")
    tracked = ["README.md", "SECURITY.md", "LICENSE-MIT", "docs/tutorial.md", "examples/shop.py"]
    for name in [*tracked, "examples/shop.db"]:
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).touch()
    for command in [["init", "--quiet"], ["add", *tracked]]:
        subprocess.run(["git", *command], cwd=checkout, check=True)
    stand_in(checkout / "release", "sika", "echo sika 1.0.0")
    env = {**project.env, "PATH": as_pipx_installs, "CARGO_TARGET_DIR": str(checkout)}
    failed = subprocess.run([checkout / "infra/release", "arm64"], env=env, capture_output=True, text=True)
    check_build(failed.stdout, "aarch64")
    folder = checkout / "dist/sika-1.0.0-host"
    packed = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert packed == {*tracked, "sika", "template.yaml"}
