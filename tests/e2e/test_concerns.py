"""What needs a person: concerns, withheld approvals, disputes, and a shop that only seems to accept."""

import json
import re

from harness.local_aws import LocalAws
from harness.processes import until
from harness.web import Server

ONE, TWO, THREE = (f"{number:012}" for number in (1, 2, 3))


def shown(project, transaction_id):
    return json.loads(project.sika("show", transaction_id, "--json"))


def pay_too_little(project, number, **fields):
    project.register("rabbit", f"{number:012}", f"order-{number}", amount="50", currency="GHS")
    assert project.post_rabbit(number, **fields) == 200


def test_attention_lists_each_payment_once_with_all_its_reasons_and_takes_filters(project):
    def shop(method, path, headers, body):
        return (200, b"") if method == "GET" or json.loads(body)["data"]["transaction_id"] > TWO else (500, b"oops")

    with Server(shop, project.shop_port):
        project.dev()
        pay_too_little(project, 1, subscriber_number="0209990001")
        project.post_rabbit(2)
        # More than one page of the index.
        for number in range(3, 108):
            pay_too_little(project, number)
        project.post_rabbit(200)
        project.register("generic", "abandoned", "order-0")
        until(lambda: [project.sika("list").count(state) for state in ("delivered", "failing")] == [106, 2], 120)

        lines = project.payments("--attention")
        assert sorted(line["transaction_id"] for line in lines) == [f"{number:012}" for number in range(1, 108)]
        reasons = {
            line["transaction_id"]: ([concern["kind"] for concern in line["concerns"]], bool(line["failing_delivery"]))
            for line in lines
        }
        assert [reasons[name] for name in (ONE, TWO, THREE)] == [
            (["mismatch"], True),
            ([], True),
            (["mismatch"], False),
        ]
        _, row, delivery, concern = project.sika("list", "--attention", "--reference", "order-1").splitlines()
        assert (ONE in row, "HTTP 500 oops" in delivery) == (True, True)
        assert concern.strip() == "paid GHS 42.50, but registered as GHS 50.00, so GHS 7.50 is missing"
        for filters, expected in [
            (["--status", "approved"], [TWO]),
            (["0209990001"], [ONE]),
            (["NET-200"], []),
            (["--source", "generic"], []),
            (["--date", "yesterday"], []),
        ]:
            assert [line["transaction_id"] for line in project.payments("--attention", *filters)] == expected
        assert len(project.payments("--attention", "--limit", 7)) == 7
        assert "106 payment(s) have 106 concern(s)" in project.sika("doctor", status=1)


def test_a_dismissed_concern_stays_closed_keeps_its_note_and_a_new_cause_opens_another(project, inbox):
    project.dev()
    project.register("stripe", "pi_1", "order-1", amount="120", currency="GHS")
    project.send("stripe", "--id", "pi_1")
    assert [concern["kind"] for concern in until(lambda: shown(project, "pi_1")["concerns"])] == ["mismatch"]

    assert "registered as GHS 120.00" in project.sika("dismiss", "pi_1", "--note", "the rest came in cash")
    assert "no open concern" in project.sika("dismiss", "pi_1")
    assert project.payments("--attention") == []
    assert [note["kind"] for note in shown(project, "pi_1")["history"] if "came in cash" in note["text"]] == [
        "operator"
    ]
    assert "no payment has the id" in project.run("dismiss", "pi_2", status=2).stderr

    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    assert [concern["kind"] for concern in until(lambda: shown(project, "pi_1")["concerns"])] == ["open_dispute"]


def test_show_tells_of_a_partial_chargeback_and_gives_each_event_as_it_was_sent(project, inbox):
    project.dev()
    project.register("stripe", "pi_1", "order-1", metadata={"big": 2**64 + 1})
    project.send("stripe", "--id", "pi_1", "--amount", 90)
    until(inbox.events)
    project.send("stripe", "--id", "pi_1", "--amount", 90, "--outcome", "dispute-lost", "--dispute", 15)
    until(lambda: inbox.events()[-1]["data"]["balance_minor"] == 7500 and "delivered" in project.sika("list"))

    details = {" ".join(line.split()) for line in project.sika("show", "pi_1").splitlines()}
    assert {"status approved", "dispute lost", "chargeback GHS 15.00", "balance GHS 75.00"} <= details
    payment = shown(project, "pi_1")
    events, history, concerns = (payment.pop(key) for key in ("events", "history", "concerns"))
    assert payment == project.api("GET", "/pi_1")[1]
    sent = {event["id"]: event for event in inbox.events()}.values()
    assert all(event.items() <= kept.items() for event, kept in zip(sent, events, strict=True))
    assert (events[-1]["type"], events[-1]["delivery"]) == ("payment.disputed", "delivered")
    assert ({"registration", "webhook", "delivery"} <= {note["kind"] for note in history}, concerns) == (True, [])


def test_a_withheld_payment_says_why_and_its_release_sends_one_event_with_the_present_state(project, inbox):
    project.configure(sources={"stripe": "stripe"}, extra="start_at = 2099-01-01T00:00:00Z\n")
    project.dev()
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "refunded", "--refund", 30)
    until(lambda: project.api("GET", "/pi_1")[1].get("balance_minor") == 7000)
    why = "it was paid before its source's start_at, 2099-01-01T00:00:00Z"
    assert f"withheld, because {why}" in project.sika("show", "pi_1")
    before = shown(project, "pi_1")
    assert {(event["delivery"], event["withheld_because"]) for event in before["events"]} == {("withheld", why)}
    assert [concern["kind"] for concern in before["concerns"]] == ["withheld"]

    plain = project.run("redeliver", "pi_1")
    assert ("Queued 0 event(s)" in plain.stdout, "Add --withheld" in plain.stderr) == (True, True)
    assert "Would queue 1 event" in project.sika("redeliver", "pi_1", "--withheld", "--dry-run")
    for too_many in [[], ["--all"], ["--date", "today"]]:
        project.run("redeliver", "--withheld", *too_many, status=2)
    assert shown(project, "pi_1")["events"] == before["events"]

    assert "Queued 1 event" in project.sika("redeliver", "pi_1", "--withheld")
    assert "is not withheld" in project.sika("redeliver", "pi_1", "--withheld")
    until(lambda: "delivered" in project.sika("list"))
    assert [(event["type"], event["data"]["balance_minor"]) for event in inbox.events()] == [("payment.approved", 7000)]
    assert project.payments("--attention") == []


def test_a_payment_released_while_delivery_is_off_waits_and_doctor_does_not_call_it_overdue(project, inbox):
    project.set_destination("deliver = false")
    dev = project.dev()
    for number in (1, 2):
        project.post_rabbit(number)
    until(lambda: project.sika("list").count("withheld") == 2)
    assert "recorded while deliver = false" in project.sika("show", ONE)
    assert "that event waits" in project.sika("redeliver", ONE, "--withheld")

    # To the index that doctor reads, the event has now been due since 1970.
    LocalAws(project).call(
        "dynamodb",
        "UpdateItem",
        TableName="payments",
        Key={"transactionId": {"S": ONE}, "source": {"S": "rabbit"}},
        UpdateExpression="SET deliveryDueAt = :long_ago",
        ConditionExpression="attribute_exists(deliveryDueAt)",
        ExpressionAttributeValues={":long_ago": {"N": "1"}},
    )
    project.simulate()
    assert re.findall("FAIL  (.*):", project.sika("doctor", status=1)) == ["deliver = false"]
    assert inbox.deliveries == []

    dev.kill()
    project.configure()
    project.dev()
    until(lambda: "delivered" in project.sika("list", ONE))
    assert [(event["type"], event["data"]["transaction_id"]) for event in inbox.events()] == [("payment.approved", ONE)]


def test_a_captcha_page_or_a_php_error_is_not_acceptance(project):
    answers = [
        (202, b"\n <!DOCTYPE HTML><title>Are you human?</title>"),
        (200, b"<b>Fatal error</b>: oops"),
        (200, b"ok"),
    ]
    bodies = []

    def shop(method, path, headers, body):
        bodies.append(body)
        return *answers[min(len(bodies), 3) - 1], {"Content-Type": "text/html"}

    with Server(shop, project.shop_port):
        project.dev()
        project.post_rabbit(1)
        until(lambda: "delivered" in project.sika("list"))
    story = project.sika("show", ONE)
    assert "event 1 failed: HTTP 202, but with a web page" in story
    assert "event 1 failed: HTTP 200, but with a PHP error" in story
    assert (len(bodies) >= 3, len(set(bodies))) == (True, 1)


def test_a_shop_that_answers_with_a_page_can_say_so(project):
    project.set_destination("accept_html = true")
    with Server(lambda *_: (200, b"<html>Thank you</html>"), project.shop_port):
        project.dev()
        project.post_rabbit(1)
        until(lambda: "delivered" in project.sika("list"))
