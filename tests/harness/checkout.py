"""A shop that has Sika start its payments, at a simulated account with each provider."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.project import SECRETS, Project
from harness.web import request

Json = dict[str, Any]
EMAIL = "payments@example.com"
MINOR = 4500


@dataclass(frozen=True)
class Till:
    """One source. `phone` is how its payers' numbers begin, if it asks them on their phones."""

    provider: str
    currency: str
    phone: str | None = None
    credentials: tuple[str, ...] = ("API_KEY",)
    settings: str = ""


CLIENT = ("API_USER", "API_KEY")
TILLS = {
    "rabbit": Till("webrabbit", "GHS", "024000"),
    "momo": Till("mtn-momo", "GHS", "024000", (*CLIENT, "SUBSCRIPTION_KEY")),
    "stk": Till("mpesa", "KES", "071200", (*CLIENT, "PASSKEY"), 'shortcode = "174379"\npayments = "stk"'),
    "c2b": Till("mpesa", "KES", "071200", (*CLIENT, "PASSKEY"), 'shortcode = "600100"\npayments = "c2b"'),
    "airtel": Till("airtel-money", "UGX", "075000", CLIENT, 'country = "UG"\ncurrency = "UGX"'),
    "pawapay": Till("pawapay", "UGX", "078000"),
    "flutterwave4": Till("flutterwave-v4", "GHS", "024000", CLIENT),
    "wave": Till("wave", "XOF"),
    "paystack": Till("paystack", "GHS"),
    "stripe": Till("stripe", "USD"),
    "flutterwave": Till("flutterwave", "GHS"),
    "hubtel": Till("hubtel", "GHS", None, CLIENT, 'account = "2010001"'),
    "orange": Till("orange-money", "XOF", None, (*CLIENT, "MERCHANT_KEY"), 'environment = "dev"'),
}


def secrets_of(source: str) -> dict[str, str]:
    prefix = f"SIKA_{source.upper()}_"
    made = {prefix + suffix: f"{source}-{suffix.lower()}-for-tests" for suffix in TILLS[source].credentials}
    made[f"{prefix}WEBHOOK_SECRET"] = f"{source}-hook-for-tests"
    if source == "paystack":
        made[f"{prefix}API_KEY"] = SECRETS[f"{prefix}WEBHOOK_SECRET"]
    return {name: SECRETS.get(name, value) for name, value in made.items()}


def open_tills(project: Project, *sources: str, setting: str = "", **secrets: str) -> None:
    """Makes these the project's sources, each with all that it needs to start payments, and with `setting`."""
    checkout = f'[checkout]\ndefault_email = "{EMAIL}"\nreturn_url = "http://127.0.0.1:{project.shop_port}/thanks"\n'
    own = {name: value for source in sources for name, value in secrets_of(source).items()}
    project.configure("test", {source: TILLS[source].provider for source in sources}, checkout, **(own | secrets))
    for source in sources:
        project.set_source(source, f"{TILLS[source].settings}\n{setting}")
    if "flutterwave4" in sources:
        base = f"http://127.0.0.1:{project.provider_port}/flutterwave4"
        project.set_source("flutterwave4", f'token_url = "{base}/realms/flutterwave/protocol/openid-connect/token"')


def order_for(source: str, reference: str) -> Json:
    return {"reference": reference, "amount_minor": MINOR, "currency": TILLS[source].currency}


def wish_for(source: str, reference: str, payer: int = 1) -> Json:
    """The body of a request to start a payment in the source's usual way."""
    phone = TILLS[source].phone
    return {"reference": reference, "source": source, **({"phone": f"{phone}{payer:04}"} if phone else {})}


def headers_for(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {SECRETS['SIKA_WRITE_KEYS']}", "Idempotency-Key": key}


def place(project: Project, source: str, reference: str) -> None:
    status, order = project.api("POST", body=order_for(source, reference), under="orders")
    assert status == 201, order


def start(project: Project, wish: Json, key: str | None = None) -> tuple[int, Json]:
    """The order's reference is the idempotency key, unless one is given."""
    headers = headers_for(key or wish["reference"])
    status, answer = request("POST", f"{project.url}/v1/attempts", json.dumps(wish), headers)
    return status, json.loads(answer)


def attempts_of(project: Project, reference: str) -> list[Json]:
    """Newest first. This makes Sika ask no provider."""
    status, page = project.api("GET", f"?reference={reference}", under="attempts")
    assert status == 200, page
    return list(page["items"])


def tell(project: Project, source: str, **orders: object) -> None:
    """Gives the simulated provider these orders, one after another."""
    for name, value in orders.items():
        url = f"http://127.0.0.1:{project.provider_port}/{source}/_simulator"
        status, answer = request("POST", url, json.dumps({name: value}))
        assert status == 204, answer


def starts(project: Project, source: str) -> list[Json]:
    """Every prompt and page in the simulated provider's own books."""
    status, answer = request("GET", f"http://127.0.0.1:{project.provider_port}/{source}/_simulator/starts")
    assert status == 200, answer
    return list(json.loads(answer))


def pay_on(page: str) -> None:
    status, answer = request("POST", page, "choice=pays")
    assert status in (200, 303), answer


def open_page(project: Project, ways: Sequence[str], name: str = "Awa Cosmetics") -> None:
    """Tills with a pay page. It has no `default_email`, so the form has every field."""
    open_tills(project, *ways)
    config, page = project.folder / "sika.toml", f"name = {json.dumps(name)}\nsources = {json.dumps(ways)}"
    config.write_text(config.read_text().replace(f'default_email = "{EMAIL}"', page))
