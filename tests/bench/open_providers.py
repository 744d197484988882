"""MTN and Paystack, which take as long as real ones and say how long that was."""

import hmac
import json
import threading
import time
from datetime import UTC, datetime
from email.message import Message
from urllib.parse import urlsplit

from bench.rig import PROVIDER_SECONDS
from harness.checkout import Json
from harness.project import SECRETS, Project
from harness.relay import Answer
from harness.web import request_until_served

PAYER_TAKES = 5


class OpenProviders:
    """Each payer pays, and Sika gets a webhook. `took` has the seconds of the start call for each order."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.sales: dict[str, Json] = {}
        self.took: dict[str, float] = {}

    def answer(self, method: str, target: str, headers: Message, body: bytes) -> Answer:
        began, order = time.perf_counter(), None
        time.sleep(PROVIDER_SECONDS)
        status, reply = 200, {}
        match method, urlsplit(target).path.strip("/").split("/"):
            case "POST", ["momo", "collection", "token"]:
                reply = {"access_token": "token", "expires_in": 3600}
            case "POST", ["momo", *_, "requesttopay"]:
                status, order = 202, self.prompt(json.loads(body), headers)
            case "GET", ["momo", *_, "requesttopay", key] if key in self.sales:
                reply = self.sales[key]
            case "POST", ["paystack", "transaction", "initialize"]:
                order = self.open_page(json.loads(body))
                reply = {"status": True, "data": {"authorization_url": "https://checkout.invalid/"}}
            case "GET", ["paystack", "transaction", "verify", key] if key in self.sales:
                reply = {"status": True, "data": self.sales[key]}
            case "GET", ["paystack", "transaction", "verify", _]:
                status, reply = 400, {"status": False, "code": "transaction_not_found"}
            case "GET", ["paystack", _]:
                reply = {"status": True, "data": [], "meta": {"next": None}}
            case _:
                status, reply = 404, {"code": "RESOURCE_NOT_FOUND"}
        if order:
            self.took[order] = time.perf_counter() - began
        return status, json.dumps(reply).encode()

    def prompt(self, asked: Json, headers: Message) -> str:
        sale = self.sales[headers["X-Reference-Id"]] = {**asked, "status": "PENDING"}

        def pay() -> None:
            sale.update(status="SUCCESSFUL", financialTransactionId=str(time.time_ns()))
            request_until_served("PUT", headers["X-Callback-Url"], json.dumps(sale))

        threading.Timer(PAYER_TAKES, pay).start()
        return str(asked["payerMessage"].removeprefix("Order "))

    def open_page(self, asked: Json) -> str:
        made = {"id": time.time_ns() // 1000, "domain": "test", "created_at": datetime.now(UTC).isoformat()}
        sale = self.sales[asked["reference"]] = {**asked, **made, "status": "abandoned"}

        def pay() -> None:
            sale.update(status="success", paid_at=datetime.now(UTC).isoformat())
            body = json.dumps({"event": "charge.success", "data": sale}).encode()
            signature = hmac.digest(SECRETS["SIKA_PAYSTACK_WEBHOOK_SECRET"].encode(), body, "sha512").hex()
            url = f"{self.project.url}/webhooks/paystack"
            request_until_served("POST", url, body, {"X-Paystack-Signature": signature})

        threading.Timer(PAYER_TAKES, pay).start()
        return str(asked["metadata"]["order"])
