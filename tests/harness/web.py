"""A plain HTTP client and server, a shop that records, and webhooks made without any of Sika's code."""

import base64
import hmac
import http.client
import json
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def request(method, url, body=None, headers=None, timeout=120):
    """The status and body of the answer."""
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1", f"tests call only loopback, not {parts.hostname}"
    with closing(http.client.HTTPConnection(parts.netloc, timeout=timeout)) as connection:
        connection.request(method, url.removeprefix(f"http://{parts.netloc}") or "/", body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def request_until_served(method, url, body=None, headers=None, tries=20):
    """Sends a request as a provider does: again after a 5xx, which a busy machine rightly causes."""
    for count in range(tries - 1):
        status, answer = request(method, url, body, headers)
        if status < 500:
            return status, answer
        time.sleep(min(0.1 * 2**count, 5))
    return request(method, url, body, headers)


class Server(ThreadingHTTPServer):
    """Answers each request with `answer(method, path, headers, body)`: a status, a body, and perhaps headers."""

    request_queue_size = 1024

    def __init__(self, answer, port=0):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True
            wbufsize = -1

            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply, *headers = answer(self.command, self.path, self.headers, body)
                self.send_response(status)
                for name, value in {"Content-Length": len(reply), **(headers[0] if headers else {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST = do_PUT = do_CONNECT = respond

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def finish(self):
                with suppress(ConnectionError):
                    super().finish()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class RecordingShop:
    """Accepts every event that `refuses` is not true of, and keeps the bodies that it accepted, repeats too."""

    def __init__(self, refuses=lambda event: False):
        self.refuses, self.bodies = refuses, []

    def answer(self, method, path, headers, body):
        # A connection that stayed open would outlive the server, and take the next shop's events.
        close = {"Connection": "close"}
        if method == "POST":
            if self.refuses(json.loads(body)):
                return 503, b"closed", close
            self.bodies.append(body)
        return 200, b"", close

    def open(self):
        self.refuses = lambda event: False

    def events(self, subject, reference):
        """The `order` or `payment` events that name `reference`, each once, in the order in which they came."""
        events = (json.loads(body) for body in dict.fromkeys(self.bodies[:]))
        return [e for e in events if e["type"].startswith(f"{subject}.") and e["data"]["reference"] == reference]

    def story(self, reference):
        """What the shop was told of one order: each event's type and `paid_minor`."""
        return [(event["type"], event["data"]["paid_minor"]) for event in self.events("order", reference)]


def rabbit_body(number, status="approved", amount="42.5", mode="test", **more):
    payment = {
        "transaction_id": f"{number:012}",
        "provider_transaction_id": f"NET-{number}",
        "status": status,
        "resolved_status": status,
        "code": "00",
        "reason": "Paid",
        "subscriber_number": "0240000001",
        "gross_amount": "AMOUNT",
        "currency": "GHS",
        **more,
    }
    event = {"id": f"event-{number}", "type": f"collection.{status}", "mode": mode, "data": {"object": payment}}
    return json.dumps(event).replace('"AMOUNT"', amount).encode()


def rabbit_headers(secret, body, age=0):
    signed_at = int(time.time()) - age
    signature = hmac.new(secret.encode(), f"{signed_at}.".encode() + body, "sha256").hexdigest()
    return {"Webrabbit-Signature": f"t={signed_at},v1={signature}", "Content-Type": "application/json"}


def generic_body(transaction_id, reference, minor):
    sale = {"transactionId": transaction_id, "reference": reference, "status": "successful", "currency": "GHS"}
    return json.dumps({**sale, "amount": f"{minor / 100:.2f}"}).encode()


def generic_headers(secret, body):
    signed_at, key = int(time.time()), base64.b64decode(secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"msg_1.{signed_at}.".encode() + body, "sha256")).decode()
    return {"webhook-id": "msg_1", "webhook-timestamp": str(signed_at), "webhook-signature": f"v1,{signature}"}


def stripe_body(transaction_id, reference, minor):
    now = int(time.time())
    intent = {"id": transaction_id, "status": "succeeded", "created": now, "metadata": {"reference": reference}}
    data = {"object": {**intent, "amount": minor, "amount_received": minor, "currency": "ghs"}}
    return json.dumps({"type": "payment_intent.succeeded", "created": now, "livemode": False, "data": data}).encode()


def stripe_headers(secret, body):
    return {"Stripe-Signature": rabbit_headers(secret, body)["Webrabbit-Signature"]}
