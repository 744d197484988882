"""What the commands say when the data folder's disk is full. It is a small tmpfs that only they can see."""

import re
import subprocess

import pytest

from harness.stack import stand_in

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def fill_disk(project):
    """Puts the data folder on a small disk, and gives a function that fills that."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    (project.folder / ".sika").mkdir()
    mount = "mount -t tmpfs -o size=4m tmpfs .sika && echo mounted && exec sleep infinity"
    holder = project.start("disk", *UNSHARE, "sh", "-c", mount).wait_for("mounted")
    inside = f"nsenter --target {holder.popen.pid} --user --mount --preserve-credentials env --chdir {project.folder}"
    stand_in(project.folder / "bin", "sika", f'exec {inside} {project.binary} "$@"')
    project.binary = project.folder / "bin/sika"
    return lambda: subprocess.run(f"{inside} cp /dev/zero .sika/filler", shell=True, capture_output=True)


def test_doctor_and_the_other_commands_name_a_full_disk_and_blame_no_credentials(project, inbox, fill_disk):
    project.configure(sources={"rabbit": "webrabbit"}, SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    dev = project.dev()
    fill_disk()
    assert project.post_rabbit(1, tries=1) == 503
    assert "disk is full" in project.run("forget", "+233240000001", status=2).stderr

    full = "FAIL  the data folder .sika is on a full disk, so no webhook can be stored: No space left on device\n"
    report = project.sika("doctor", status=1)
    assert full in report
    assert set(re.findall(r"FAIL  .*\n +Fix: (.*)", report)) == {
        "free some space on that disk, and check that it is not read-only"
    }

    dev.kill()
    fill_disk()
    assert full in project.sika("doctor", status=1)
    assert re.search("No space left|disk is full", project.run("dev", "--port", 0, status=2).stderr)
