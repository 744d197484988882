"""pawaPay's deposits, in version 2 of its API."""

from harness.fakes.account import Account

STATUSES = {"pending": "ACCEPTED", "paid": "COMPLETED", "failed": "FAILED"}


class PawaPay(Account):
    provider, currency = "pawapay", "UGX"
    credentials = ("API_KEY",)

    def serve(self, call):
        folder, _, deposit_id = call.path.rpartition("/")
        assert (call.method, folder) == ("GET", "/v2/deposits")
        if call.authorization("Bearer") != self.keys["API_KEY"]:
            return 403, {"failureReason": {"failureCode": "AUTHENTICATION_ERROR"}}
        sale = self.find(deposit_id)
        if not sale:
            return 200, {"status": "NOT_FOUND"}
        return 200, {"status": "FOUND", "data": {**self.callback(sale), "clientReferenceId": sale.reference}}

    def callback(self, sale):
        return {
            "depositId": sale.id,
            "status": STATUSES[sale.outcome],
            "amount": f"{sale.amount}.0000",
            "currency": self.currency,
            "country": "UGA",
            "payer": {"type": "MMO", "accountDetails": {"phoneNumber": "256700000001", "provider": "MTN_MOMO_UGA"}},
            "created": sale.at.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "providerTransactionId": sale.receipt,
        }
