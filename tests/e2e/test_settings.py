"""What `sika dev` remembers of its sources while the settings change."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

from harness.processes import until
from harness.project import SECRETS

RABBIT = {"rabbit": "webrabbit"}
SECOND = {"SIKA_SECOND_WEBHOOK_SECRET": SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"]}


def saved(project):
    return json.loads((project.folder / ".sika/settings.json").read_text())


def test_in_live_mode_a_payment_from_before_the_first_start_is_recorded_and_not_approved(project, inbox):
    project.configure("live", RABBIT)
    before = datetime.now(UTC) - timedelta(seconds=1)
    project.dev().kill()
    after = datetime.now(UTC)
    # A restart must not move the start past a payment that was made while Sika was down.
    project.dev()
    for number, paid_at in [(1, before), (2, after)]:
        assert project.post_rabbit(number, mode="live", settled_at=paid_at.isoformat()) == 200

    until(lambda: len(project.payments("--status", "approved")) == 2 and "delivered" in project.sika("list"))
    assert "withheld" in project.sika("list", f"{1:012}")
    assert [event["data"]["transaction_id"] for event in inbox.events()] == [f"{2:012}"]


def test_test_mode_has_no_default_start(project, inbox):
    project.dev()
    project.post_rabbit(1, settled_at="2020-01-01T00:00:00Z")
    assert until(inbox.events)[0]["type"] == "payment.approved"


def test_a_default_start_outlasts_its_source_s_removal_and_a_new_source_gets_its_own(project):
    histories = []
    for sources in [RABBIT, {"second": "webrabbit"}, {**RABBIT, "second": "webrabbit"}]:
        project.configure("live", sources, **SECOND)
        project.dev().kill()
        histories.append(saved(project)["history"])
    assert histories[0]["rabbit"] == histories[1]["rabbit"]
    assert histories[1] == histories[2]
    assert histories[2]["rabbit"]["default_start"] < histories[2]["second"]["default_start"]


def test_a_removed_source_s_payments_stay_readable_and_its_name_keeps_its_provider(project, inbox):
    dev = project.dev()
    project.post_rabbit(1)
    until(lambda: "delivered" in project.sika("list"))
    dev.kill()
    project.configure(sources={"wave": "wave"})
    dev, transaction_id = project.dev(), f"{1:012}"

    assert "GHS 42.50" in project.sika("show", transaction_id, "--source", "rabbit")
    assert [payment["source"] for payment in project.payments("--source", "Rabbit")] == ["rabbit"]
    rows = csv.DictReader(io.StringIO(project.sika("export", "--date", "today", "--source", "rabbit")))
    assert [(row["kind"], row["amount"]) for row in rows] == [("payment", "42.50"), ("total", "42.50")]
    assert project.api("GET", f"/{transaction_id}?source=rabbit")[1]["status"] == "approved"
    assert len(project.api("GET", "?source=rabbit")[1]["items"]) == 1

    status, error = project.api("POST", body={"source": "rabbit", "transaction_id": f"{2:012}"})
    assert (status, "was removed" in error["message"]) == (400, True)
    assert project.post_rabbit(2) == 404
    dev.kill()
    project.configure(sources={"rabbit": "stripe"})
    assert "holds webrabbit payments under that name" in project.run("dev", "--port", 0, status=2).stderr


def test_a_data_folder_of_a_later_format_is_refused_and_left_as_it_is(project):
    project.dev().kill()
    later = {**saved(project), "format": 3}
    (project.folder / ".sika/settings.json").write_text(json.dumps(later))
    assert "format 3, but this Sika reads format 2" in project.run("dev", "--port", 0, status=2).stderr
    assert saved(project) == later
