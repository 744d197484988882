"""Airtel Money's collections, in Uganda."""

from urllib.parse import unquote

from harness.fakes.account import Account

STATUSES = {"pending": "TIP", "paid": "TS", "failed": "TF"}


class Airtel(Account):
    provider, currency = "airtel-money", "UGX"
    settings = 'country = "UG"\ncurrency = "UGX"'

    def serve(self, call):
        if call.path == "/auth/oauth2/token":
            asked = call.json()
            assert (call.method, asked["grant_type"]) == ("POST", "client_credentials")
            if not self.is_client(asked["client_id"], asked["client_secret"]):
                return 401, {"error": "invalid_client"}
            return 200, {"access_token": self.new_token(), "expires_in": "180"}
        folder, _, transaction_id = call.path.rpartition("/")
        assert (call.method, folder) == ("GET", "/standard/v1/payments")
        assert [call.headers[name] for name in ("X-Country", "X-Currency", "Accept")] == ["UG", "UGX", "*/*"]
        if call.authorization("Bearer") not in self.tokens:
            return 401, {"error": "invalid_token"}
        sale = self.find(unquote(transaction_id))
        if not sale:
            return 200, {"status": {"code": "200", "success": False, "response_code": "DP00800001025"}}
        transaction = {"id": sale.id, "status": STATUSES[sale.outcome], "airtel_money_id": sale.receipt}
        # Airtel's own sample of a success has this envelope.
        envelope = {"code": "200", "success": False, "response_code": "DP00800001006", "result_code": "ESB000010"}
        return 200, {"data": {"transaction": transaction}, "status": envelope}

    def callback(self, sale):
        return {"transaction": {"id": sale.id, "status_code": "TS", "airtel_money_id": sale.receipt, "message": "Paid"}}
