"""A stack's second and later deploys. The tests share one ministack, and run in order."""

import io
import zipfile

import pytest

from harness.project import Project
from harness.stack import Stack, doomed_release, pack_release


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("again")) as project:
        stack = Stack(project)
        project.configure("test", {"rabbit": "webrabbit"})
        stack.release = pack_release(project.folder / "release")
        stack.deploy("--release", stack.release, "--alarm-email", "oncall@example.com")
        yield stack


def test_a_second_deploy_that_fails_late_leaves_the_table_protected_and_the_tick_s_alarm_on(stack):
    doomed = doomed_release(stack.release, after=["Table", "TickAlarm"])
    stack.project.run("deploy", "--release", doomed, status=2)
    status, parameters, _ = stack.describe()
    (table,) = stack.state()["tables"]
    (alarm,) = stack.client("cloudwatch").describe_alarms(AlarmNames=["sika-missing-tick"])["MetricAlarms"]
    assert (table["DeletionProtectionEnabled"], alarm["ActionsEnabled"]) == (True, True)
    assert (status, parameters["FirstDeploy"]) == ("UPDATE_ROLLBACK_COMPLETE", "false")
    assert parameters["AlarmEmail"] == "oncall@example.com"


def test_a_deploy_of_the_release_that_the_stack_had_replaces_code_that_was_uploaded_since(stack):
    stack.deploy("--release", stack.release)
    released = stack.code()
    # As `cargo lambda deploy` does.
    code = io.BytesIO((stack.release / "functions/x86_64/sika-ingest.zip").read_bytes())
    with zipfile.ZipFile(code, "a") as archive:
        archive.writestr("changed", "by hand")
    stack.client("lambda").update_function_code(FunctionName="sika-ingest", ZipFile=code.getvalue())
    preview = stack.project.run("deploy", "--dry-run", "--release", stack.release).stdout
    assert "Code:\n  replace sika-ingest\n\n" in preview

    stack.deploy("--release", stack.release)
    assert stack.code() == released
