"""Short forms of what `tests/soak` runs at length, and races under the same kills: with expiry, and among attempts."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

from scenarios import listed_orders, shown_order

from harness import soak
from harness.checkout import MINOR
from harness.processes import FUNCTIONS
from harness.soak_attempts import NEVER_REPEATED, SOURCES, UNANSWERED, UNSENT, Storm


def test_functions_killed_at_random_lose_and_double_nothing(project):
    assert " kills=0 " not in soak.kill_at_random(project, payments=500)


def test_recording_goes_on_while_the_shop_hangs(project):
    assert soak.hang_the_shop(project, seconds=3).startswith("payments=3 ")


class Shop:
    """Keeps each order's events by their ids, and when it first heard of the order's payment."""

    def __init__(self):
        self.events, self.approved_at = defaultdict(dict), {}

    def answer(self, method, path, headers, body):
        event = json.loads(body)
        reference = event["data"]["reference"]
        if event["type"].startswith("order."):
            self.events[reference].setdefault(event["id"], event)
        elif event["type"] == "payment.approved":
            self.approved_at.setdefault(reference, datetime.now(UTC))
        return 200, b""

    def told(self, reference):
        return list(self.events[reference].values())


def test_200_orders_race_their_expiry_while_functions_are_killed_and_each_is_paid_or_expires(project):
    shop, references = Shop(), [f"order-{number}" for number in range(200)]

    def untold():
        with_money = {name for name in references if any(event["data"]["paid_minor"] for event in shop.told(name))}
        return [name for name in references if name not in with_money or name not in shop.approved_at]

    deaths = soak.race_against_expiry(project, shop.answer, references, untold)
    assert all(deaths[name] for name in FUNCTIONS), deaths

    stories = {"paid": [("order.paid", 1000)], "expired": [("order.expired", 0), ("order.paid_late", 1000)]}
    statuses = {order["reference"]: order["status"] for order in listed_orders(project, "--limit", 1000)}
    assert statuses.keys() == set(references)
    for reference, status in statuses.items():
        events = shop.told(reference)
        assert [(event["type"], event["data"]["paid_minor"]) for event in events] == stories[status], reference
        # No other event waits behind those.
        assert [event["id"] for event in shown_order(project, reference)["events"]] == list(shop.events[reference])
        if status == "expired":
            expires_at, closed_at = (
                datetime.fromisoformat(events[0]["data"][at]) for at in ("expires_at", "updated_at")
            )
            assert expires_at <= closed_at, f"{reference} expired early"
            assert expires_at <= shop.approved_at[reference], f"{reference} was paid in time"
    split = Counter(statuses.values())
    print(f"{dict(split)}, with the deaths {dict(deaths)}")
    assert split.keys() == stories.keys()

    concerns = Counter((concern["kind"], concern["reference"]) for concern in project.concerns())
    assert concerns == Counter(("closed_with_money", name) for name in references if statuses[name] == "expired")


def test_20_copies_of_each_of_50_requests_give_at_most_one_prompt_for_each_key_while_functions_are_killed(project):
    storm = Storm(project, keys=50, copies=20)
    storm.run()
    print(storm.figures())

    for payer in storm.payers:
        statuses = Counter(answer.result()["statusCode"] for answer in payer.answers)
        assert statuses in ({200: 20}, {201: 1, 200: 19}), (payer.reference, statuses)
        assert len({attempt["id"] for attempt in payer.attempts()}) == 1, payer.reference
        assert payer.prompts <= 1, payer.reference
        # A provider may refuse a second prompt while the first is on the phone, so its books need not show one.
        assert payer.calls <= 1 or payer.source not in NEVER_REPEATED, payer.reference
        assert storm.shop.story(payer.reference) == [("order.paid", MINOR)] * payer.prompts, payer.reference

    assert storm.cut_off.keys() == {UNSENT, UNANSWERED}
    assert storm.unknown()
    # At every source, a prompt was paid whose answer Sika never got.
    assert {payer.source for payer in storm.payers if payer.prompts and payer.fate == UNANSWERED} == set(SOURCES)
