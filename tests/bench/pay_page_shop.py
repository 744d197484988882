"""The shop whose pay page is measured."""

from urllib.parse import urlsplit

from harness.checkout import order_for
from harness.project import Project

# All take GHS.
SIX_WAYS = ["momo", "rabbit", "flutterwave4", "paystack", "flutterwave", "hubtel"]


def new_page(project: Project, reference: str, **terms: str) -> str:
    """Registers an order, and gives the path of its page."""
    status, order = project.api("POST", body=order_for("momo", reference) | terms, under="orders")
    assert status == 201, order
    return str(urlsplit(order["pay_url"]).path)


def phone_of(payer: int) -> str:
    """A number gets only so many prompts an hour."""
    return f"024000{payer:04}"
