"""What the commands say when M-Pesa takes money that Sika cannot confirm or does not record."""

import json
from datetime import timedelta

from test_doctor import check_fails
from test_providers import CHECKOUT

from harness.fakes.mpesa import C2b, Stk
from harness.processes import until


class PullOff(C2b):
    def query(self, asked):
        return 200, {"ResponseCode": "1001"}


def logged(project, count):
    def entries():
        found = [json.loads(line) for line in project.sika("webhooks", "--json").splitlines()]
        return len(found) >= count and found

    return until(entries)


def confirm(project, account, receipt, amount, **changes):
    """Sends a C2B confirmation to a source of either kind."""
    body = {**C2b.callback(account, account.sell(receipt, amount, "A1042")), **changes}
    assert account.post(project, f"/{account.secret}", json.dumps(body).encode())[0] == 200


def test_confirmations_that_an_empty_pull_never_bears_out_fail_doctor_and_reconcile(project, inbox, start):
    account = start(PullOff)
    project.sika("doctor")
    confirm(project, account, "UJ51AB2CD1", 450)
    confirm(project, account, "UJ51AB2CD2", 450)
    push = Stk.callback(account, account.sell("UJ51AB2CD3", 450))
    assert account.post(project, f"/{account.secret}", json.dumps(push).encode())[0] == 200
    logged(project, 3)

    check_fails(project, "till: callbacks say that 3 payment(s) were made", "Pull")
    report = project.sika("reconcile", "--from", "yesterday", "--to", "2999-01-01", status=1)
    assert "unchecked  till/UJ51AB2CD1" in report
    assert "0 differ, 0 recorded, 3 unchecked." in report


def test_a_made_up_confirmation_is_not_blamed_on_a_pull_that_lists_payments(project, inbox, start):
    account = start(C2b)
    account.sell("UJ51AB2CD1", 450)
    account.notify(project, account.sell("UJ51AB2CD2", 450, outcome="pending"))
    logged(project, 1)
    assert "Pull" not in project.sika("doctor")


def test_refreshing_a_receipt_from_60_hours_ago_says_how_far_back_mpesa_lists(project, start):
    account = start(C2b)
    unknown, announced = account.sell("UJ51AB2CD1", 450), account.sell("UJ51AB2CD2", 450)
    unknown.at = announced.at = unknown.at - timedelta(hours=60)
    account.notify(project, announced)
    logged(project, 1)
    for sale in (unknown, announced):
        said = project.run("refresh", sale.id, "--source", "till", status=2).stderr
        assert "M-Pesa lists only the last 48 hours" in said


def test_a_period_that_pull_cannot_reach_is_counted_apart_from_differences(project, start):
    start(C2b)
    report = project.sika("reconcile", "--month", "2026-01", status=1)
    assert "till: 0 compared, 0 differ, 0 recorded, 1 unchecked." in report


def test_a_confirmation_that_belongs_to_no_push_is_named_in_the_log_and_fails_doctor(project, inbox, start):
    account = start(Stk)
    confirm(project, account, "UJ51AB2CD1", 12000)
    (entry,) = logged(project, 1)
    assert "C2B confirmation" in entry["reason"]
    check_fails(project, "UJ51AB2CD1", "KES 12000.00", 'payments = "c2b"')


def test_a_push_s_own_confirmation_and_a_request_for_validation_pass_doctor(project, inbox, start):
    account = start(Stk)
    told, untold = account.sell(CHECKOUT, 450, "order-1"), account.sell(f"{CHECKOUT}2", 700, "order-2")
    for sale in (told, untold):
        confirm(project, account, sale.receipt, sale.amount)
        account.register(project, sale)
    confirm(project, account, "UJ51AB2CD1", 12000, OrgAccountBalance="")
    account.notify(project, told)
    logged(project, 4)
    until(lambda: [payment["status"] for payment in project.payments()] == ["approved"] * 2)
    report = project.sika("doctor")
    # The second push's callback is lost, so only its amount and its time suggest that the receipt is its own.
    assert (told.receipt in report, untold.receipt in report) == (False, True)

    confirm(project, account, "UJ51AB2CD2", 700)
    logged(project, 5)
    check_fails(project, "1 payment(s)", "KES 700.00")
