"""Flutterwave v4, with no refunds or chargebacks."""

import base64
import hmac
import json
from datetime import datetime

from harness.fakes.account import Account

STATUSES = {"pending": "pending", "paid": "succeeded", "failed": "failed"}
# Not Flutterwave's own path, so that only `token_url` leads there.
TOKEN_PATH = "/identity/token"
WALLET = {"type": "mobile_money", "mobile_money": {"country_code": "233", "phone_number": "240000001"}}


def error(status, kind, code):
    return status, {"status": "failed", "error": {"type": kind, "code": code, "message": kind}}


class FlutterwaveV4(Account):
    provider, currency = "flutterwave-v4", "GHS"

    @property
    def settings(self):
        return f'token_url = "{self.url}{TOKEN_PATH}"'

    def serve(self, call):
        if call.path == TOKEN_PATH:
            asked = call.form()
            assert (call.method, asked["grant_type"]) == ("POST", "client_credentials")
            if not self.is_client(asked["client_id"], asked["client_secret"]):
                return 401, {"error": "invalid_client"}
            return 200, {"access_token": self.new_token(), "expires_in": 600}
        assert call.method == "GET"
        if call.authorization("Bearer") not in self.tokens:
            return error(401, "UNAUTHORIZED", "10401")
        if call.path in ("/charges", "/refunds", "/chargebacks"):
            return self.empty_list(call.query)
        folder, _, charge_id = call.path.rpartition("/")
        assert folder == "/charges"
        sale = self.find(charge_id)
        if not sale:
            return error(404, "CHARGE_NOT_FOUND", "1110404")
        more = {"payment_method_details": WALLET, "fees": [], "refunded": False, "disputed": False}
        return 200, {"status": "success", "data": {**self.charge(sale), **more}}

    def empty_list(self, query):
        """No sweep finds a sale, so only its callback can bring it in."""
        assert query.keys() <= {"from", "to", "page", "size"}
        assert datetime.fromisoformat(query["from"]) <= datetime.fromisoformat(query["to"])
        assert int(query.get("page", 1)) == 1
        pages = {"total": 0, "current_page": 1, "total_pages": 0}
        return 200, {"status": "success", "data": [], "meta": {"page_info": pages}}

    def charge(self, sale):
        return {
            "id": sale.id,
            "amount": sale.amount,
            "currency": self.currency,
            "reference": sale.reference,
            "status": STATUSES[sale.outcome],
            "created_datetime": sale.at.strftime("%Y-%m-%dT%H:%M:%S.250000001Z"),
        }

    def callback(self, sale):
        data = {**self.charge(sale), "status": "succeeded", "payment_method": WALLET}
        sent_at = int(sale.at.timestamp() * 1000)
        return {"webhook_id": f"wbk_{sale.receipt}", "timestamp": sent_at, "type": "charge.completed", "data": data}

    def notify(self, project, sale, signature=None):
        body = json.dumps(self.callback(sale)).encode()
        signature = signature or base64.b64encode(hmac.digest(self.secret.encode(), body, "sha256")).decode()
        return self.post(project, "", body, {"flutterwave-signature": signature})
