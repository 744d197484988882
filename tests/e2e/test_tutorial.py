"""The tutorial, the guides that run on a laptop, and the README's handler, taken from their pages."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from harness.pages import Page, is_shown
from harness.processes import ROOT, until
from harness.project import SECRETS
from harness.reader import Reader


def test_the_tutorial_and_the_guides_that_go_on_from_it(project):
    tutorial = Page(ROOT / "docs/tutorial.md")
    assert all(block.terminal for block in tutorial.blocks()), "every block of the tutorial is run or checked"
    reader = Reader(project)
    reader.follow(tutorial)
    assert reader.shipped() == ["order-1", "order-2"]

    reader.follow(Page(ROOT / "docs/guides/close-the-month.md"))
    reader.follow(Page(ROOT / "docs/guides/paid-and-got-nothing.md"))
    assert reader.shipped() == ["order-1", "order-2", "order-3"]


def test_the_momo_guide(project):
    reader = Reader(project)
    reader.follow(Page(ROOT / "docs/guides/take-momo-payments.md"))
    assert reader.shipped() == ["order-77"]


@pytest.mark.parametrize(
    ("shown", "verdict"),
    [
        ("paid 2026-12-01 09:30:21\nGHS 1.00\n", True),
        ("...\nGHS 1.00\n", True),
        ("GHS 1.00\n", False),
        ("...\nGHS 1.01\n", False),
        ("...\nGHS 1.00\nmore\n", False),
    ],
)
def test_a_page_must_show_all_that_is_printed_but_for_times(shown, verdict):
    assert is_shown(shown, f"paid {datetime.now(UTC):%F %T}\nGHS 1.00\n") == verdict


def test_the_readme_s_handler_ships_once_and_refuses_a_forgery(project, inbox):
    project.dev()
    assert (
        project.api("POST", body={"reference": "order-1", "amount": "100", "currency": "GHS"}, under="orders")[0] == 201
    )
    project.send("generic", "--reference", "order-1")
    until(lambda: {event["type"] for event in inbox.events()} == {"payment.approved", "order.paid"})

    (source,) = Page(ROOT / "README.md").code("python")
    shipped = []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE events (id TEXT UNIQUE)")
        shop = {"db": db, "ship": shipped.append, "SIKA_DESTINATION_SECRET": SECRETS["SIKA_DESTINATION_SECRET"]}
        exec(source, shop)
        for headers, body in inbox.deliveries * 2:
            assert shop["handle"](body, headers) == 204
            with pytest.raises(WebhookVerificationError):
                shop["handle"](body.replace(b"order-1", b"order-2"), headers)
    assert shipped == ["order-1"]
