"""`sika dev` against fake providers that check the form of every request."""

import json
from contextlib import ExitStack
from datetime import datetime
from urllib.parse import quote

import pytest
import scenarios
from standardwebhooks.webhooks import Webhook

from harness.fakes.account import connect
from harness.fakes.airtel import Airtel
from harness.fakes.flutterwave_v4 import FlutterwaveV4
from harness.fakes.mpesa import ACCEPTED, C2b, Stk
from harness.fakes.orange import Orange, pay_token
from harness.fakes.pawapay import PawaPay
from harness.processes import until
from harness.project import SECRETS

CHECKOUT, DEPOSIT = "ws_CO_05102026123000001700000001", "0b6f3c52-8d1e-4a77-9c40-5e2a1f7d9b01"
KINDS = [Stk, C2b, Airtel, Orange, PawaPay, FlutterwaveV4]


def approval(project, inbox, sale):
    """The payment as the shop was told of it, by one signed event."""

    def approvals():
        events = [Webhook(SECRETS["SIKA_DESTINATION_SECRET"]).verify(body, sent) for sent, body in inbox.deliveries]
        return {e["id"]: e["data"] for e in events if (e["type"], e["data"].get("transaction_id")) == wanted}

    wanted = ("payment.approved", sale.id)
    (payment,) = until(approvals, what=lambda: (project.folder / "dev.log").read_text()).values()
    return payment


@pytest.mark.parametrize(
    ("kind", "transaction_id", "is_registered", "minor", "phone"),
    [
        (Stk, CHECKOUT, True, 45000, "+254712345678"),
        (C2b, "UJ51AB2CD3", False, 45000, "+254712345678"),
        (Airtel, "order-1042", True, 450, None),
        (Orange, "order-1042", True, 450, None),
        (PawaPay, DEPOSIT, False, 450, "+256700000001"),
        (FlutterwaveV4, "chg_example01", False, 45000, "+233240000001"),
    ],
)
def test_a_callback_is_confirmed_and_reaches_the_shop_signed(
    project, inbox, start, kind, transaction_id, is_registered, minor, phone
):
    account = start(kind)
    sale = account.sell(transaction_id, 450, "order-1042", "pending")
    if is_registered:
        account.register(project, sale)
    right, account.secret = account.secret, "not-the-secret-at-all"
    assert account.notify(project, sale)[0] == 401
    account.secret, sale.outcome = right, "paid"
    # A poll may find a registered payment first. What only the callback tells then follows in an update.
    status, answer = account.notify(project, sale)
    assert status == 200
    assert account.provider != "mpesa" or answer == ACCEPTED

    expected = {"amount_minor": minor, "currency": account.currency, "reference": "order-1042"}
    assert expected.items() <= approval(project, inbox, sale).items()
    told = (None if kind is FlutterwaveV4 else sale.receipt, phone)

    def details():
        payment = inbox.events()[-1]["data"]
        return payment["provider_reference"], payment["payer"]["phone"]

    until(lambda: details() == told, what=lambda: str(inbox.events()))
    assert len(account.tokens) == (0 if kind is PawaPay else 1)


def test_a_kenyan_payment_is_found_by_its_national_number(project, inbox, start):
    daraja = start(Stk)
    sale = daraja.sell(CHECKOUT, 450)
    daraja.notify(project, sale)
    approval(project, inbox, sale)
    assert CHECKOUT in project.sika("list", "0712 345 678")
    assert CHECKOUT not in project.sika("list", "0712 345 679")


def three_pages(daraja):
    """Payments made after the first tick, from which sweeps start."""
    daraja.dev.wait_for('"Ticks":1')
    return [daraja.sell(f"UJ51AB2CD{number}", 100 + number, f"A{number}") for number in range(2 * daraja.page + 1)]


def test_a_c2b_callback_is_confirmed_on_a_later_page_of_pull(project, inbox, start):
    daraja = start(C2b)
    sale = three_pages(daraja)[-1]
    daraja.notify(project, sale)
    payment = approval(project, inbox, sale)
    assert (payment["amount"], datetime.fromisoformat(payment["settled_at"])) == ("104.00", sale.at)


def test_a_sweep_of_pull_finds_c2b_payments_with_no_callback(project, inbox, start):
    for sale in three_pages(start(C2b, "--tick-seconds", 1)):
        payment = approval(project, inbox, sale)
        assert (payment["amount_minor"], payment["reference"]) == (sale.amount * 100, sale.reference)


def test_flutterwave_s_bare_secret_only_makes_sika_ask(project, inbox, start):
    flutterwave = start(FlutterwaveV4)
    failed, paid = flutterwave.sell("chg_1", 10, "order-1", "failed"), flutterwave.sell("chg_2", 20, "order-2")
    assert flutterwave.notify(project, paid, signature=flutterwave.secret[:-1])[0] == 401
    for sale in (failed, paid):
        assert flutterwave.notify(project, sale, signature=flutterwave.secret)[0] == 200
    assert approval(project, inbox, paid)["amount_minor"] == 2000
    until(lambda: len(inbox.deliveries) >= 2)
    assert {e["type"] for e in inbox.events() if e["data"]["transaction_id"] == failed.id} == {"payment.failed"}


def test_an_orange_order_id_may_hold_a_slash(project, inbox, start):
    orange = start(Orange)
    sale = orange.sell("INV/2026/77", 2500, "INV/2026/77")
    # Until it is registered nothing can be asked, so only this callback can have made the record.
    assert orange.notify(project, sale)[0] == 200
    until(lambda: project.run("show", sale.id, "--source", orange.name, status=None).returncode == 0)
    orange.register(project, sale)
    assert approval(project, inbox, sale)["amount_minor"] == 2500
    assert project.api("GET", f"/{quote(sale.id, safe='')}")[1]["status"] == "approved"
    assert set(orange.asked) == {sale.id}


def test_orange_s_lookup_token_is_shown_nowhere(project, inbox, start):
    orange = start(Orange)
    sale = orange.sell("order-1042", 2500, "order-1042", "pending")
    scenarios.place_order(project, sale.reference, "2500", currency="XAF")
    body = {"source": orange.name, "transaction_id": sale.id, "amount": "2500", "currency": "XAF"}
    tokens = [pay_token(sale), pay_token(sale), f"{pay_token(sale)}-2"]
    answers = [project.api("POST", body={**body, "lookup_token": token}) for token in tokens]
    assert [status for status, _ in answers] == [201, 200, 409]
    answers.append(project.api("GET", f"/{sale.id}"))
    sale.outcome = "paid"
    orange.notify(project, sale)
    until(lambda: {event["type"] for event in inbox.events()} >= {"payment.approved", "order.paid"})
    answers += [project.api("GET", f"/{sale.id}"), project.api("GET"), project.api("GET", under="orders")]

    shown = {"the API": json.dumps(answers), "the events": str(inbox.deliveries), "the log": orange.dev.output()}
    for command in [
        *(f"{name} {sale.id}{form}" for name in ("show", "list", "refresh") for form in ("", " --json")),
        f"show --order {sale.reference} --json",
        "export --date today",
    ]:
        done = project.run(*command.split())
        shown[command] = done.stdout + done.stderr
    assert [place for place, text in shown.items() if sale.id not in text] == []
    assert [place for place, text in shown.items() if pay_token(sale) in text] == []


def test_doctor_passes_with_the_right_keys_and_names_each_wrong_one(project, inbox):
    with ExitStack() as running:
        accounts = [running.enter_context(kind(kind.__name__.lower())) for kind in KINDS]
        connect(project, *accounts)
        report = project.sika("doctor")
        for account in accounts:
            assert f"ok    {account.name}: {account.provider} accepts the credentials" in report

        for suffix in ("API_USER", "API_KEY", "PASSKEY"):
            wrong = {account.variable(suffix): "a-wrong-key" for account in accounts if suffix in account.keys}
            connect(project, *accounts, **wrong)
            report = project.sika("doctor", status=1)
            assert report.count("FAIL") == len(wrong), report
            assert [variable for variable in wrong if variable not in report] == [], report


@pytest.mark.parametrize(("first", "second"), [(Stk, C2b), (C2b, Stk)])
def test_an_mpesa_source_cannot_change_its_kind_of_payments(project, start, first, second):
    daraja = start(first)
    daraja.dev.kill()
    with second(daraja.name) as other:
        connect(project, other)
        assert "sources.till.payments" in project.run("dev", "--port", 0, status=2).stderr
    connect(project, daraja)
    project.dev().kill()
