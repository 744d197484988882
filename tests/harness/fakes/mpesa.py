"""Safaricom's Daraja, at which a new access token voids the last."""

import base64
from datetime import UTC, datetime, timedelta, timezone

from harness.fakes.account import Account

KENYA = timezone(timedelta(hours=3))
PHONE = 254712345678
ACCEPTED = b'{"ResultCode":"0","ResultDesc":"Accepted"}'


def error(status, code, message):
    return status, {"requestId": "1-1", "errorCode": code, "errorMessage": message}


def compact(moment):
    return moment.astimezone(KENYA).strftime("%Y%m%d%H%M%S")


def kenyan_time(text, form):
    moment = datetime.strptime(text, form)
    assert moment.strftime(form) == text
    return moment.replace(tzinfo=KENYA)


class Daraja(Account):
    provider, currency = "mpesa", "KES"
    receipt_form = "UJ5{:02}QK2M4"

    def serve(self, call):
        if call.path == "/oauth/v1/generate":
            assert (call.method, call.query) == ("GET", {"grant_type": "client_credentials"})
            if not self.is_client(*call.basic()):
                return error(400, "400.008.01", "Invalid Authentication passed")
            return 200, {"access_token": self.new_token(), "expires_in": "3599"}
        assert (call.method, call.path) == ("POST", self.query_path)
        if [call.authorization("Bearer")] != self.tokens[-1:]:
            return error(404, "404.001.03", "Invalid Access Token")
        return self.query(call.json())


class Stk(Daraja):
    shortcode, query_path = "600100", "/mpesa/stkpushquery/v1/query"
    settings = f'shortcode = "{shortcode}"'
    credentials = ("API_USER", "API_KEY", "PASSKEY")

    def query(self, asked):
        assert asked.keys() == {"BusinessShortCode", "Timestamp", "Password", "CheckoutRequestID"}
        assert str(asked["BusinessShortCode"]) == self.shortcode
        assert abs(kenyan_time(asked["Timestamp"], "%Y%m%d%H%M%S") - datetime.now(UTC)) < timedelta(minutes=5)
        password = self.shortcode + self.keys["PASSKEY"] + asked["Timestamp"]
        if asked["Password"] != base64.b64encode(password.encode()).decode():
            return error(500, "500.001.1001", "Wrong credentials")
        sale = self.find(asked["CheckoutRequestID"])
        if not sale:
            return error(400, "400.002.02", "Bad Request - Invalid CheckoutRequestID")
        if sale.outcome == "pending":
            return error(500, "500.001.1001", "The transaction is being processed")
        code = {"paid": "0", "failed": "1032"}[sale.outcome]
        return 200, {"ResponseCode": "0", "CheckoutRequestID": sale.id, "ResultCode": code}

    def callback(self, sale):
        """It tells of success, whatever the sale's outcome is."""
        values = {
            "Amount": float(sale.amount),
            "MpesaReceiptNumber": sale.receipt,
            "TransactionDate": int(compact(sale.at)),
            "PhoneNumber": PHONE,
        }
        items = [{"Name": "Balance"}, *({"Name": name, "Value": value} for name, value in values.items())]
        result = {"MerchantRequestID": "1-1", "CheckoutRequestID": sale.id, "ResultCode": 0, "ResultDesc": "Paid"}
        return {"Body": {"stkCallback": {**result, "CallbackMetadata": {"Item": items}}}}


class C2b(Daraja):
    shortcode, query_path = "600200", "/pulltransactions/v1/query"
    settings = f'shortcode = "{shortcode}"\npayments = "c2b"'
    # Safaricom does not give its page size.
    page = 2

    def sell(self, *arguments, **options):
        sale = super().sell(*arguments, **options)
        sale.receipt = sale.id
        return sale

    def query(self, asked):
        assert asked.keys() == {"ShortCode", "StartDate", "EndDate", "OffSetValue"}
        assert str(asked["ShortCode"]) == self.shortcode
        start, end = (kenyan_time(asked[name], "%Y-%m-%d %H:%M:%S") for name in ("StartDate", "EndDate"))
        assert datetime.now(UTC) - timedelta(hours=48, minutes=5) <= start <= end
        sales = [sale for sale in list(self.sales.values()) if sale.outcome == "paid" and start <= sale.at <= end]
        rows = [self.row(sale) for sale in sales[int(asked["OffSetValue"]) :][: self.page]]
        return 200, {"ResponseCode": "1000", "Response": [rows]} if rows else {"ResponseCode": "1001"}

    def row(self, sale):
        return {
            "transactionId": sale.id,
            "trxDate": sale.at.astimezone(KENYA).isoformat(),
            "msisdn": PHONE,
            "transactiontype": "c2b-pay-bill-debit",
            "billreference": sale.reference,
            "amount": f"{sale.amount}.0",
        }

    def callback(self, sale):
        return {
            "TransID": sale.id,
            "TransTime": compact(sale.at),
            "TransAmount": f"{sale.amount}.00",
            "BusinessShortCode": self.shortcode,
            "BillRefNumber": sale.reference,
            "OrgAccountBalance": "9000.00",
            "MSISDN": "2547 ***** 678",
        }
