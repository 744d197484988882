"""The shop whose pay page is measured."""

import json
from urllib.parse import urlsplit

from harness.checkout import EMAIL, open_tills, order_for
from harness.project import Project

# All take GHS.
SIX_WAYS = ["momo", "rabbit", "flutterwave4", "paystack", "flutterwave", "hubtel"]


def open_page(project: Project, ways: list[str], name: str = "Awa Cosmetics") -> None:
    """It has no `default_email`, so the form has every field."""
    open_tills(project, *ways)
    config, page = project.folder / "sika.toml", f"name = {json.dumps(name)}\nsources = {json.dumps(ways)}"
    config.write_text(config.read_text().replace(f'default_email = "{EMAIL}"', page))


def new_page(project: Project, reference: str, **terms: str) -> str:
    """Registers an order, and gives the path of its page."""
    status, order = project.api("POST", body=order_for("momo", reference) | terms, under="orders")
    assert status == 201, order
    return str(urlsplit(order["pay_url"]).path)


def phone_of(payer: int) -> str:
    """A number gets only so many prompts an hour."""
    return f"024000{payer:04}"
