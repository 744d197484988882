"""The example shops, run as a user runs them: against `sika dev`, and with events that another library signed."""

import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks.webhooks import Webhook

from harness.expiry import expire
from harness.pages import Page
from harness.processes import free_port, until
from harness.project import EXAMPLES, SECRETS, SOURCES
from harness.web import Server, request

SECRET = SECRETS["SIKA_DESTINATION_SECRET"]
OTHER_SECRET = "whsec_YW5vdGhlci1kZXN0aW5hdGlvbi1zZWNyZXQ="
MAX_EVENT_BYTES = 128 * 1024


@pytest.fixture
def shop(project, language):
    """A shop with the unpaid order `order-1`, registered with a stand-in for Sika."""
    order = {"reference": "order-1", "amount": "100.00", "currency": "GHS", "status": "unpaid"}
    with Server(lambda *_: (201, json.dumps(order).encode())) as sika:
        project.check_out(language, "order-1", "100", "GHS", SIKA_URL=sika.url)
    return project.shop(language)


def event(kind="order.paid", **data):
    # The spaces and the é would not survive parsing and writing the JSON again.
    data = {"reference": "order-1", "status": "paid", "paid_minor": 10000, "metadata": "é", **data}
    fields = {"id": f"evt_{kind}", "type": kind, "data": data}
    return json.dumps(fields, indent=1, ensure_ascii=False).encode()


def signed(body, secrets=(SECRET,), age=0):
    event_id, at = json.loads(body)["id"], datetime.now(UTC) - timedelta(seconds=age)
    signatures = " ".join(Webhook(secret).sign(event_id, at, body.decode()) for secret in secrets)
    return {"webhook-id": event_id, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signatures}


def deliver(project, body, headers=None):
    headers = {"Content-Type": "application/json", **(signed(body) if headers is None else headers)}
    return request("POST", f"http://127.0.0.1:{project.shop_port}/hooks", body, headers)


def pay(project, transaction_id, reference, amount):
    project.send("generic", "--id", transaction_id, "--reference", reference, "--amount", amount, "--copies", 3)


def taken(project, kind):
    return len(project.in_shop(f"SELECT id FROM events WHERE type = '{kind}'"))


def statuses(project):
    return dict(project.in_shop("SELECT reference, status FROM checkouts"))


def notices(shop):
    """What the shop has printed about `order-1`, without the time that PHP puts first."""
    return re.findall(r"(?m)^(?:\[.*\] )?(.*order-1.*)$", shop.output())


def history(project, reference):
    return project.sika("show", "--order", reference)


def test_80_and_20_ship_once_through_replays_and_redelivery_and_80_alone_ships_nothing(project, language):
    project.dev()
    shop, whole = project.shop(language), "order/1 é"
    assert project.check_out(language, whole, "100", "GHS") == f"{whole}: GHS 100.00, unpaid\n"
    project.check_out(language, "short", "100", "GHS")
    pay(project, "first", whole, 80)
    pay(project, "only", "short", 80)
    until(lambda: taken(project, "order.underpaid") == 2 and taken(project, "payment.approved") == 2)
    assert project.shipped() == []

    pay(project, "second", whole, 20)
    pay(project, "first", whole, 80)
    until(lambda: "event 2 accepted" in history(project, whole))
    assert project.shipped() == [whole]

    accepted = history(project, whole).count("event 2 accepted")
    project.sika("redeliver", "--order", whole)
    until(lambda: history(project, whole).count("event 2 accepted") > accepted)
    assert project.shipped() == [whole]
    assert shop.output().count("shipping ") == shop.output().count(f"shipping {whole}\n") == 1


def test_an_order_that_is_paid_before_the_shop_has_saved_it_ships_once_it_has(project, language):
    project.dev()
    shop = project.shop(language)
    # Sika took the registration, and its answer has not reached the shop.
    order = {"reference": "early", "amount": "100", "currency": "GHS"}
    assert project.api("POST", body=order, under="orders")[0] == 201
    pay(project, "first", "early", 100)
    until(lambda: "event 1 failed: HTTP 409" in history(project, "early"))
    shop.wait_for("early is paid, but this shop has no such order")
    assert (project.shipped(), taken(project, "order.paid")) == ([], 0)

    assert project.check_out(language, "early", "100", "GHS") == "early: GHS 100.00, paid\n"
    project.sika("redeliver", "--order", "early")
    assert until(project.shipped) == ["early"]


def test_a_payment_link_ships_once_although_the_shop_has_no_order_for_it(project, shop):
    paid = event(reference="link-0123456789ab")
    assert [deliver(project, paid), deliver(project, paid.replace(b"evt_", b"evt_2"))] == [(204, b"")] * 2
    assert project.shipped() == ["link-0123456789ab"]


def test_an_order_expires_late_money_ships_nothing_and_a_reopened_order_ships_once(project, language):
    project.dev()
    shop, began = project.shop(language), datetime.now(UTC).replace(microsecond=0)
    project.check_out(language, "order-1", "100", "GHS")
    expires_at = datetime.fromisoformat(project.api("GET", "/order-1", under="orders")[1]["expires_at"])
    assert began <= expires_at - timedelta(hours=1) <= datetime.now(UTC)

    expire(project, "order-1")
    until(lambda: taken(project, "order.expired"))
    assert (statuses(project), notices(shop)) == ({"order-1": "expired"}, ["releasing the goods of order-1"])
    # This comes seconds after the first call, so Sika would refuse a time that was worked out afresh.
    assert project.check_out(language, "order-1", "100", "GHS") == "order-1: GHS 100.00, expired\n"

    pay(project, "late", "order-1", 100)
    until(lambda: taken(project, "order.paid_late") and taken(project, "payment.approved"))
    assert project.shipped() == []

    project.sika("reopen", "order-1")
    until(lambda: "event 3 accepted" in history(project, "order-1"))
    accepted = history(project, "order-1").count("event 3 accepted")
    project.sika("redeliver", "--order", "order-1")
    until(lambda: history(project, "order-1").count("event 3 accepted") > accepted)
    assert (statuses(project), project.shipped()) == ({"order-1": "paid"}, ["order-1"])
    late = "order-1 is expired and holds money: refund it, or reopen it"
    assert notices(shop) == ["releasing the goods of order-1", late, "shipping order-1"]


def test_a_cancelled_order_s_part_payment_is_pointed_out_and_a_reopened_order_waits_for_the_rest(project, language):
    project.dev()
    shop = project.shop(language)
    project.check_out(language, "order-1", "100", "GHS")
    pay(project, "first", "order-1", 80)
    until(lambda: taken(project, "order.underpaid"))
    project.sika("cancel", "order-1")
    until(lambda: taken(project, "order.cancelled"))
    assert statuses(project) == {"order-1": "cancelled"}

    project.sika("reopen", "order-1")
    until(lambda: taken(project, "order.updated"))
    assert (statuses(project), project.shipped()) == ({"order-1": "underpaid"}, [])
    pay(project, "second", "order-1", 20)
    shop.wait_for("shipping order-1\n")
    held = "order-1 is cancelled and holds money: refund it, or reopen it"
    assert notices(shop) == ["releasing the goods of order-1", held, "shipping order-1"]


def test_a_registration_whose_answer_was_lost_is_repeated_with_the_same_expiry(project, language):
    asked = []

    def lose_the_answer(method, path, headers, body):
        asked.append(json.loads(body))
        return 502, b""

    with Server(lose_the_answer) as gateway:
        project.check_out(language, "order-1", "100", "GHS", status=1, SIKA_URL=gateway.url)
        # A time that was worked out afresh would differ from here on.
        first_ended = int(time.time())
        until(lambda: int(time.time()) > first_ended)
        project.check_out(language, "order-1", "100", "GHS", status=1, SIKA_URL=gateway.url)
    first, again = asked
    assert (again, "expires_at" in again) == (first, True)


def test_registering_is_exact_safe_to_repeat_and_saves_no_order_that_sika_refused(project, language):
    project.dev()
    keys = f"{SECRETS['SIKA_WRITE_KEYS']}, another-write-key"
    # 19.99 * 100 is 1998.9999999999998 in floats.
    project.check_out(language, "order-1", "19.99", "GHS", SIKA_WRITE_KEYS=keys, SIKA_URL=f"{project.url}/")
    project.check_out(language, "order-1", "19.99", "GHS")
    assert project.api("GET", "/order-1", under="orders")[1]["amount_minor"] == 1999

    write, read = SECRETS["SIKA_WRITE_KEYS"], SECRETS["SIKA_READ_KEYS"]
    for reference, amount, key, status in [
        ("order-1", "20", write, 409),
        ("order-2", "1.001", write, 400),
        ("order-2", "5", "not-a-key-of-this-sika", 401),
        ("order-2", "5", read, 403),
    ]:
        refusal = project.api("POST", "", {"reference": reference, "amount": amount, "currency": "GHS"}, key, "orders")
        said = project.check_out(language, reference, amount, "GHS", status=1, SIKA_WRITE_KEYS=key)
        assert (refusal[0], said) == (status, f"Sika refused the order: {refusal[1]['message']}\n")
    assert project.in_shop("SELECT * FROM orders") == [("order-1", "19.99", "GHS")]


def test_a_sika_that_is_down_or_a_missing_key_is_explained_in_one_line(project, language, shop):
    with Server(lambda *_: (502, b"<html>Bad gateway</html>")) as gateway:
        for url, reason in [(gateway.url, "502"), (f"http://127.0.0.1:{free_port()}", "refused")]:
            (line,) = project.check_out(language, "order-2", "5", "GHS", status=1, SIKA_URL=url).splitlines()
            start, end = f"Could not register the order at {url}: ", ". It is safe to try again."
            assert (line.startswith(start), line.endswith(end)) == (True, True), line
            assert reason in line.removeprefix(start).lower()
        said = project.check_out(language, "order-2", "5", "GHS", status=1, SIKA_URL=gateway.url, SIKA_WRITE_KEYS=" ")
    assert said == "SIKA_WRITE_KEYS is not set. Run: set -a; . ./.env; set +a\n"
    assert project.in_shop("SELECT reference FROM orders") == [("order-1",)]


def test_a_forged_tampered_or_stale_event_is_refused(project, shop):
    body = event()
    good = signed(body)
    for case, headers in {
        "unsigned": {},
        "another secret": signed(body, [OTHER_SECRET]),
        "another body": signed(event(reference="order-2")),
        "another id": {**good, "webhook-id": "evt_other"},
        "another time": {**good, "webhook-timestamp": str(int(good["webhook-timestamp"]) - 1)},
        "another version": {**good, "webhook-signature": good["webhook-signature"].replace("v1,", "v0,")},
        "an empty signature": {**good, "webhook-signature": "v1,"},
        "a malformed signature": {**good, "webhook-signature": "nonsense"},
        "stale": signed(body, age=310),
        "from the future": signed(body, age=-600),
    }.items():
        assert deliver(project, body, headers) == (401, b""), case
    assert deliver(project, b"\xff", good) == (401, b"")
    assert (project.shipped(), project.in_shop("SELECT * FROM events")) == ([], [])

    assert deliver(project, body, signed(body, age=180)) == (204, b"")
    assert project.shipped() == ["order-1"]


def test_any_signature_by_any_of_its_secrets_is_enough(project, language):
    stranger = "whsec_c2VjcmV0LXRoYXQtdGhlLXNob3AtbGFja3M="
    project.shop(language, SIKA_DESTINATION_SECRET=f"{OTHER_SECRET}, {SECRET}")
    body = event("sika.test")
    signers = [[SECRET], [OTHER_SECRET], [stranger, SECRET], [OTHER_SECRET, stranger], [stranger]]
    assert [deliver(project, body, signed(body, secrets))[0] for secrets in signers] == [204, 204, 204, 204, 401]


def test_every_other_type_is_accepted_and_ships_nothing(project, shop):
    kinds = ["payment.approved", "order.underpaid", "order.overpaid", "order.refunded", "order.updated"]
    kinds += ["order.expired", "order.cancelled", "order.paid_late"]
    bodies = [event(kind) for kind in kinds]
    bodies.append(event("order.expired", reference="not-of-this-shop").replace(b"evt_", b"evt_other_"))
    bodies += [event("sika.test", reference=None), b'{"id":"evt_new","type":"payout.sent","data":{}}']
    assert [deliver(project, body) for body in bodies] == [(204, b"")] * 11
    assert project.shipped() == []


def test_copies_that_come_at_once_ship_once(project, shop):
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda _: deliver(project, event()), range(20))) == [(204, b"")] * 20
    assert project.shipped() == ["order-1"]


def test_a_reference_that_has_shipped_does_not_ship_again_under_another_event_id(project, shop):
    # An existing database may hold a reference twice.
    project.in_shop("INSERT INTO orders VALUES ('old', '5.00', 'GHS')")
    project.in_shop("INSERT INTO shipments VALUES ('old'), ('old')")
    bodies = [event().replace(b"evt_order.paid", b"evt_%d" % number) for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda body: deliver(project, body), bodies)) == [(204, b"")] * 10
    assert deliver(project, event(reference="old")) == (204, b"")
    assert project.shipped() == ["old", "old", "order-1"]


def test_the_readme_s_handler_ships_each_reference_once():
    shipped, db = [], sqlite3.connect(":memory:")
    db.execute("CREATE TABLE events (id TEXT UNIQUE)")
    names = {"SIKA_DESTINATION_SECRET": SECRET, "db": db, "ship": shipped.append}
    (source,) = Page(EXAMPLES.parent / "README.md").code("python")
    exec(source, names)
    for body in [event("payment.approved"), event(), event(), event().replace(b"evt_order.paid", b"evt_other")]:
        assert names["handle"](body, signed(body)) == 204
    assert shipped == ["order-1"]


def test_a_failed_shipment_leaves_the_event_to_be_taken_again(project, shop):
    project.in_shop("CREATE TRIGGER fault BEFORE INSERT ON shipments BEGIN SELECT RAISE(FAIL, 'disk fault'); END")
    assert deliver(project, event())[0] == 500
    project.in_shop("DROP TRIGGER fault")
    assert deliver(project, event())[0] == 204
    assert project.shipped() == ["order-1"]


def test_the_largest_event_is_taken_and_a_larger_one_is_not(project, shop):
    # A shop may close the connection before it has read a body that it refuses.
    with suppress(ConnectionError):
        assert deliver(project, event().ljust(MAX_EVENT_BYTES + 1))[0] == 413
    assert project.shipped() == []
    assert deliver(project, event().ljust(MAX_EVENT_BYTES))[0] == 204
    assert project.shipped() == ["order-1"]


def test_a_shop_with_no_source_says_so_and_still_takes_events(project, shop):
    status, page = request("GET", f"http://127.0.0.1:{project.shop_port}/pay?order=order-1")
    assert (status, b"SHOP_SOURCE is not set" in page) == (503, True)
    assert deliver(project, event()) == (204, b"")


def test_no_shop_names_a_provider():
    names = {path.name.partition("-")[0] for path in (EXAMPLES.parent / "tests/fixtures/providers").glob("*/")}
    assert {"mtn", "paystack"} <= names
    files = [EXAMPLES / "python/shop.py", EXAMPLES / "node/shop.js", *EXAMPLES.glob("php/**/*.php")]
    for file in files:
        assert re.findall("|".join({*names, *SOURCES, "m-pesa"}), file.read_text().lower()) == [], file


def test_the_python_shop_is_tested_with_the_packages_that_it_pins():
    pinned = (EXAMPLES / "python/requirements.txt").read_text().split()
    assert set(pinned) <= set((EXAMPLES.parent / "tests/requirements/test.txt").read_text().split())
