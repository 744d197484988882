"""What the fake accounts share: keys, access tokens, payments, and a server that notes each malformed request."""

import base64
import json
import secrets
import traceback
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from urllib.parse import parse_qsl, quote, urlsplit

from harness.web import Server, request_until_served


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    def json(self):
        assert self.headers.get_content_type() == "application/json"
        return json.loads(self.body)

    def form(self):
        assert self.headers.get_content_type() == "application/x-www-form-urlencoded"
        return dict(parse_qsl(self.body.decode()))

    def authorization(self, scheme):
        given, _, value = self.headers["Authorization"].partition(" ")
        assert given == scheme
        return value

    def basic(self):
        return tuple(base64.b64decode(self.authorization("Basic"), validate=True).decode().split(":", 1))


@dataclass
class Sale:
    """`outcome` is `pending`, `paid` or `failed`. The amount is in whole major units."""

    id: str
    amount: int
    reference: str
    outcome: str
    receipt: str
    at: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))


class Account(Server):
    """One merchant's account, on a port of its own. A subclass has `serve(call)` and `callback(sale)`.

    A wrong key gets the provider's own refusal. A request of the wrong form fails the test when the account closes.
    """

    provider = currency = None
    settings, receipt_form = "", "MP261005.0930.A{:05}"
    credentials = ("API_USER", "API_KEY")

    def __init__(self, name):
        super().__init__(self.answer)
        self.name, self.sales, self.tokens, self.asked, self.faults = name, {}, [], [], []
        self.secret = "hook-0123456789a"
        # These characters change in a form, in a URL and in JSON.
        self.keys = {suffix: f"{name}+{suffix.lower()}/for=tests&only" for suffix in self.credentials}

    def __exit__(self, *_):
        super().__exit__()
        assert not self.faults, self.faults[0]

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        try:
            status, reply = self.serve(Call(method, url.path, dict(parse_qsl(url.query)), headers, body))
        except Exception:
            self.faults.append(f"{method} {target}\n{headers}{body}\n{traceback.format_exc()}")
            status, reply = 400, {}
        return status, json.dumps(reply).encode(), {"Content-Type": "application/json"}

    def section(self):
        """Its part of sika.toml."""
        return f'[sources.{self.name}]\nprovider = "{self.provider}"\nbase_url = "{self.url}"\n{self.settings}\n'

    def variable(self, suffix):
        return f"SIKA_{self.name.upper()}_{suffix}"

    def variables(self):
        """Its part of .env."""
        return {self.variable(suffix): value for suffix, value in {"WEBHOOK_SECRET": self.secret, **self.keys}.items()}

    def is_client(self, user, key):
        return (user, key) == (self.keys["API_USER"], self.keys["API_KEY"])

    def new_token(self):
        token = secrets.token_hex(14)
        self.tokens.append(token)
        return token

    def sell(self, transaction_id, amount, reference=None, outcome="paid"):
        sale = Sale(transaction_id, amount, reference, outcome, self.receipt_form.format(len(self.sales)))
        self.sales[transaction_id] = sale
        return sale

    def find(self, transaction_id):
        self.asked.append(transaction_id)
        return self.sales.get(transaction_id)

    def register(self, project, sale, **more):
        """Does the shop's part."""
        project.register(self.name, sale.id, sale.reference, amount=str(sale.amount), currency=self.currency, **more)

    def post(self, project, path, body, headers=None):
        url = f"{project.url}/webhooks/{self.name}{quote(path)}"
        return request_until_served("POST", url, body, {"Content-Type": "application/json", **(headers or {})})

    def notify(self, project, sale):
        """Sends the sale's callback, and gives the answer's status and body."""
        return self.post(project, f"/{self.secret}", json.dumps(self.callback(sale)).encode())


def settings_of(accounts):
    """Their part of sika.toml, and their variables."""
    variables = {name: value for account in accounts for name, value in account.variables().items()}
    return "".join(account.section() for account in accounts), variables


def connect(project, *accounts, sources=None, **secrets):
    """Gives `project` a source for each account, beside the simulated `sources`."""
    sections, variables = settings_of(accounts)
    project.configure("test", sources or {}, sections, **{**variables, **secrets})
