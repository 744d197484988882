"""Signatures made by other people's tools."""

import subprocess
import time
from datetime import UTC, datetime

from standardwebhooks.webhooks import Webhook

from harness.processes import ROOT, TOOLS, until
from harness.project import SECRETS


def fixture(provider):
    text = (ROOT / f"tests/fixtures/providers/{provider}/approved.json").read_text()
    return text.replace('"live"', '"test"').replace('"livemode":true', '"livemode":false').encode()


def by_stripe(secret, body):
    script = """
        const payload = require("fs").readFileSync(0, "utf8");
        console.log(require("stripe").webhooks.generateTestHeaderString({ payload, secret: process.argv[1] }));"""
    return subprocess.check_output(["node", "-e", script, secret], input=body, cwd=TOOLS / "node").decode().strip()


def by_openssl(digest, secret, text):
    return subprocess.check_output(["openssl", "dgst", digest, "-hmac", secret, "-r"], input=text).decode().split()[0]


def sign(source, body):
    secret, now = SECRETS[f"SIKA_{source.upper()}_WEBHOOK_SECRET"], int(time.time())
    match source:
        case "rabbit":
            return {"Webrabbit-Signature": by_stripe(secret, body)}
        case "stripe":
            return {"Stripe-Signature": by_stripe(secret, body).replace(",", f",v1={'0' * 64},") + ",v0=old"}
        case "wave":
            return {"Wave-Signature": f"t={now},v1={by_openssl('-sha256', secret, str(now).encode() + body)}"}
        case "paystack":
            return {"x-paystack-signature": by_openssl("-sha512", secret, body)}
    signature = Webhook(secret).sign("msg_1", datetime.fromtimestamp(now, UTC), body.decode())
    return {"webhook-id": "msg_1", "webhook-timestamp": str(now), "webhook-signature": f"v1a,AAAA {signature}"}


def test_independent_signatures_verify_on_the_exact_bytes(project, inbox):
    project.dev()
    for source in ["rabbit", "stripe", "wave", "paystack", "generic"]:
        body = fixture("webrabbit" if source == "rabbit" else source)
        headers = sign(source, body)
        assert [project.post(source, body.strip(), headers), project.post(source, body, headers)] == [401, 200], source
    until(lambda: len(inbox.deliveries) == 5)
    amounts = {event["data"]["source"]: event["data"]["amount"] for event in inbox.events()}
    assert amounts == {"rabbit": "75.50", "stripe": "75.50", "wave": "12500", "paystack": "75.50", "generic": "75.50"}
