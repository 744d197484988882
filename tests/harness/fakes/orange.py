"""Orange Money Web Payment, in Cameroon."""

import json

from harness.fakes.account import Account

STATUSES = {"pending": "INITIATED", "paid": "SUCCESS", "failed": "FAILED"}


def pay_token(sale):
    return f"pay-token-{sale.receipt}-for-tests"


class Orange(Account):
    provider, currency = "orange-money", "XAF"
    settings = 'environment = "cm"'

    def serve(self, call):
        assert call.method == "POST"
        if call.path == "/oauth/v3/token":
            assert call.form() == {"grant_type": "client_credentials"}
            if not self.is_client(*call.basic()):
                return 401, {"error": "invalid_client"}
            return 200, {"access_token": self.new_token(), "expires_in": "7776000"}
        assert call.path == "/orange-money-webpay/cm/v1/transactionstatus"
        if call.authorization("Bearer") not in self.tokens:
            return 401, {"message": "Invalid credentials"}
        asked = call.json()
        assert {name: type(value) for name, value in asked.items()} == {
            "order_id": str,
            "amount": int,
            "pay_token": str,
        }
        sale = self.find(asked["order_id"])
        if not sale:
            return 404, {"message": "Not found"}
        assert (asked["amount"], asked["pay_token"]) == (sale.amount, pay_token(sale))
        receipt = None if sale.outcome == "pending" else sale.receipt
        return 201, {"status": STATUSES[sale.outcome], "order_id": sale.id, "txnid": receipt}

    def register(self, project, sale):
        super().register(project, sale, lookup_token=pay_token(sale))

    def callback(self, sale):
        return {"status": "SUCCESS", "notif_token": "notif-token-for-tests", "txnid": sale.receipt}

    def notify(self, project, sale):
        return self.post(project, f"/{self.secret}/{sale.id}", json.dumps(self.callback(sale)).encode())
