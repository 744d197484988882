"""Each way to break a setup, and what `sika doctor` says of it."""

import json
import re
import socket
import subprocess
import threading
from contextlib import suppress

import pytest
from standardwebhooks.webhooks import Webhook
from test_openapi import check_keys

from harness.checkout import TILLS, open_tills, starts
from harness.processes import until
from harness.project import SECRETS
from harness.web import Server, rabbit_body, rabbit_headers

MOMO = {"momo": "mtn-momo"}
PAGE = b"<!DOCTYPE html><html><head><title>%s</title></head><body></body></html>"


def failures(project, **env):
    """Each failed check of a run that must fail, with its fix, on one line."""
    report = project.run("doctor", status=1, **env).stdout
    assert not [secret for secret in SECRETS.values() if secret in report]
    return [f"{what} Fix: {fix}" for what, fix in re.findall(r"(?m)^FAIL  (.*)\n +Fix: (.*)", report)]


def check_fails(project, *causes, **env):
    (failure,) = failures(project, **env)
    assert [cause for cause in causes if cause not in failure] == [], failure


def test_a_healthy_system_passes_and_its_test_event_is_signed_and_is_no_payment(project, inbox):
    project.simulate()
    project.dev()
    assert "momo: mtn-momo accepts the credentials" in project.sika("doctor")
    ((headers, body),) = inbox.deliveries
    event = Webhook(SECRETS["SIKA_DESTINATION_SECRET"]).verify(body, headers)
    assert (event["type"], event["data"]["balance_minor"], event["data"]["reference"]) == ("sika.test", 0, None)
    check_keys(event["data"], "Payment")
    assert project.payments() == []


@pytest.mark.parametrize("language", ["python", "node", "php"])
def test_an_example_shop_ships_nothing_on_the_test_event_and_fails_it_with_another_secret(project, language):
    project.configure(sources={"generic": "generic"})
    project.dev()
    shop = project.shop(language)
    project.check_out(language, "order-1", "100", "GHS")
    assert "accepts a signed sika.test event" in project.sika("doctor")
    assert (project.in_shop("SELECT type FROM events"), project.shipped()) == ([("sika.test",)], [])
    shop.kill()
    project.shop(language, SIKA_DESTINATION_SECRET="whsec_YW5vdGhlci1zZWNyZXQtZm9yLXRlc3Rz")
    check_fails(project, "HTTP 401", "the same SIKA_DESTINATION_SECRET")


@pytest.mark.parametrize(
    ("answer", "causes"),
    [
        ((404, b"no"), ["HTTP 404", "correct destination.url"]),
        ((405, b""), ["HTTP 405", "takes no POST"]),
        ((302, b"", {"Location": "/login"}), ["HTTP 302", "login"]),
        ((401, b"", {"WWW-Authenticate": "Basic"}), ["HTTP 401", "login"]),
        ((200, PAGE % b"Sign in"), ["web page", "login"]),
        ((200, b"<b>Fatal error</b>: Uncaught"), ["PHP error", "error log"]),
        ((500, b""), ["HTTP 500", "read the shop's log"]),
        ((502, PAGE % b"Bad Gateway"), ["HTTP 502", "start the application"]),
    ],
)
def test_a_shop_that_does_not_accept_an_event(project, answer, causes):
    project.configure(sources={"generic": "generic"})
    with Server(lambda *_: answer, project.shop_port):
        check_fails(project, *causes)


def test_a_shop_that_is_down_or_hangs_or_is_not_told(project, inbox):
    project.configure(sources={"generic": "generic"})
    project.set_delivery_timeout(1)
    inbox.open.clear()
    check_fails(project, "no answer within 1 s", "destination.timeout_seconds")
    project.set_destination("deliver = false")
    check_fails(project, "deliver = false", "remove that line")
    project.shop_port = project.provider_port
    project.configure(sources={"generic": "generic"})
    check_fails(project, "nothing is listening", "start the shop")


@pytest.mark.parametrize(
    ("answer", "causes", "not_the_cause"),
    [
        ((500, b'{"error":"login_failed"}'), ["SIKA_MOMO_API_USER and SIKA_MOMO_API_KEY"], "base_url"),
        ((401, b"{}"), ["refused the credentials", "SIKA_MOMO_SUBSCRIPTION_KEY"], "base_url"),
        ((403, PAGE % b"Access denied"), ["firewall", "Access denied", "IP address"], "API_KEY"),
        ((200, PAGE % b"Request Rejected"), ["firewall", "Request Rejected"], "JSON"),
        ((404, PAGE % b"Not Found"), ["sources.momo.base_url"], "API_KEY"),
        ((200, b'{"a":"%s"}' % (b"x" * 5_000_000)), ["too large", "4096 KiB"], "JSON"),
    ],
    ids=["login", "key", "firewall", "page", "address", "large"],
)
def test_a_provider_that_gives_no_answer_is_blamed_for_the_right_thing(project, inbox, answer, causes, not_the_cause):
    project.configure(sources=MOMO)
    with Server(lambda *_: answer, project.provider_port):
        (failure,) = failures(project)
    assert ([cause for cause in causes if cause not in failure], not_the_cause in failure) == ([], False), failure


@pytest.mark.parametrize("payments", ["stk", "c2b"])
def test_mpesa_keys_whose_token_is_refused_for_every_query_work_and_lack_a_product(project, inbox, payments):
    def daraja(_method, path, *_):
        if "oauth" in path:
            return 200, b'{"access_token":"token","expires_in":"3599"}'
        return 404, b'{"errorCode":"404.001.03","errorMessage":"Invalid Access Token"}'

    keys = {f"SIKA_DARAJA_{name}": f"daraja-{name}-for-tests" for name in ["API_USER", "API_KEY", "PASSKEY"]}
    project.configure(sources={"daraja": "mpesa"}, extra=f'shortcode = "174379"\npayments = "{payments}"\n', **keys)
    with Server(daraja, project.provider_port):
        (failure,) = failures(project)
    assert ("the keys work" in failure, "products" in failure, "SIKA_DARAJA" in failure) == (True, True, False), failure


def test_every_source_can_start_payments_and_doctor_starts_none(project, inbox):
    open_tills(project, *TILLS)
    project.simulate()
    project.dev()
    report = project.sika("doctor")
    assert set(re.findall(r"(?m)^ok +(\w+) has what it needs to start payments", report)) == set(TILLS), report
    assert {source: starts(project, source) for source in TILLS} == {source: [] for source in TILLS}


def test_a_missing_merchant_key_or_c2b_passkey_is_named_and_is_no_failure(project, inbox):
    missing = {"orange": "SIKA_ORANGE_MERCHANT_KEY", "c2b": "SIKA_C2B_PASSKEY"}
    open_tills(project, *missing, **dict.fromkeys(missing.values(), ""))
    project.simulate()
    project.dev()
    report = project.sika("doctor")
    for source, variable in missing.items():
        assert re.search(f"warn +{source} takes only the payments that the shop starts itself\n.*{variable}", report)


def test_a_wrong_c2b_passkey_is_found_without_a_push(project, inbox):
    open_tills(project, "c2b")
    project.simulate()
    check_fails(project, "c2b: ", "SIKA_C2B_PASSKEY", SIKA_C2B_PASSKEY="not-the-shortcode-s-passkey")
    assert starts(project, "c2b") == []


@pytest.mark.parametrize(("end", "cause"), [("stalls", "came too slowly"), ("closes", "broke off")])
def test_a_provider_whose_answer_never_ends(project, inbox, end, cause):
    project.configure(sources=MOMO)
    with socket.create_server(("127.0.0.1", project.provider_port)) as server:

        def begin_to_answer():
            with suppress(OSError), server.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"access_')
                if end == "closes":
                    connection.shutdown(socket.SHUT_WR)
                while connection.recv(65536):
                    pass

        threading.Thread(target=begin_to_answer, daemon=True).start()
        check_fails(project, cause)


def test_one_run_names_every_cause(project):
    empty = ["SIKA_MOMO_API_KEY", "SIKA_MOMO_API_USER", "SIKA_MOMO_SUBSCRIPTION_KEY", "SIKA_WAVE_WEBHOOK_SECRET"]
    sources = {**MOMO, "wave": "wave", "rabbit": "webrabbit"}
    secrets = {**dict.fromkeys(empty, ""), "SIKA_RABBIT_API_KEY": "wr_test_key"}
    project.configure(sources=sources, extra="start_at = 2099-01-01\n", **secrets)
    project.set("retention_days = 1")
    found = failures(project)
    causes = ["retention_days", *empty, "start_at", "rabbit: the call to the provider failed", "the shop at"]
    assert len(found) == len(causes)
    assert [cause for cause, failure in zip(causes, found, strict=True) if cause not in failure] == [], found


@pytest.mark.parametrize("provider", ["stripe", "wave", "webrabbit", "generic"])
def test_live_mode_with_the_secret_that_init_made_up(project, inbox, provider):
    for name in ("sika.toml", ".env"):
        (project.folder / name).unlink()
    project.sika("init", "--provider", provider)
    config = project.folder / "sika.toml"
    config.write_text(config.read_text().replace(":8000", f":{project.shop_port}"))
    assert re.search("warn .*made up by `sika init`", project.sika("doctor"))
    config.write_text(config.read_text().replace('mode = "test"', 'mode = "live"'))
    project.dev()
    check_fails(project, "_WEBHOOK_SECRET was made up by `sika init`")


@pytest.mark.parametrize(
    ("source", "secrets", "cause"),
    [
        ("stripe", {"WEBHOOK_SECRET": "whsec_" + "5a" * 32}, "does not look like the provider's own"),
        ("stripe", {"WEBHOOK_SECRET": "sk_live_a-key-in-the-wrong-place"}, "holds an API key"),
        ("paystack", {"WEBHOOK_SECRET": "sk_test_a-key-of-the-other-mode"}, "key of the other mode"),
    ],
)
def test_a_webhook_secret_that_cannot_be_the_provider_s(project, inbox, source, secrets, cause):
    project.configure("live", {source: source}, **{f"SIKA_{source.upper()}_{n}": v for n, v in secrets.items()})
    check_fails(project, f"SIKA_{source.upper()}_WEBHOOK_SECRET", cause)


def test_paystack_s_key_is_its_webhook_secret(project, inbox):
    keys = {"SIKA_PAYSTACK_API_KEY": "sk_test_short", "SIKA_PAYSTACK_WEBHOOK_SECRET": ""}
    project.configure(sources={"paystack": "paystack"}, **keys)
    project.simulate()
    report = project.sika("doctor")
    assert "SIKA_PAYSTACK_API_KEY is short" in report
    assert ("WEBHOOK_SECRET" in report, "openssl" in report) == (False, False)
    check_fails(project, "differs from the API key", SIKA_PAYSTACK_WEBHOOK_SECRET="one-of-my-own-that-is-long")


def test_a_source_whose_payments_cannot_become_known(project, inbox):
    project.configure(sources=MOMO, SIKA_MOMO_WEBHOOK_SECRET="", SIKA_WRITE_KEYS="")
    simulator = project.simulate()
    check_fails(project, "momo takes no callbacks", "SIKA_MOMO_WEBHOOK_SECRET")
    simulator.kill()
    keys = {f"SIKA_AIRTEL_{name}": "a-long-secret-for-tests" for name in ("API_USER", "API_KEY", "WEBHOOK_SECRET")}
    market = 'country = "UG"\ncurrency = "UGX"\n'
    project.configure(sources={"airtel": "airtel-money"}, extra=market, SIKA_WRITE_KEYS="", **keys)
    project.simulate()
    check_fails(project, "gives no amount", "SIKA_WRITE_KEYS")


def test_refused_webhooks_fail_until_one_gets_in_or_the_secret_changes(project, inbox):
    def refuse():
        for number in range(13):
            body = rabbit_body(number)
            assert project.post("rabbit", body, rabbit_headers("whsec_the-provider-s-own", body)) == 401

    project.configure(sources={"rabbit": "webrabbit"})
    dev = project.dev()
    refuse()
    until(lambda: project.run("doctor", status=None).returncode)
    check_fails(project, "rabbit: webhooks were refused", "signature does not match", "SIKA_RABBIT_WEBHOOK_SECRET")
    dev.kill()
    dev = project.dev(SIKA_RABBIT_WEBHOOK_SECRET="whsec_a-new-secret-for-tests")
    assert re.search("warn .*Its settings have changed since", project.sika("doctor"))
    dev.kill()
    project.dev()
    check_fails(project, "rabbit: webhooks were refused")
    project.post_rabbit(1)
    until(lambda: "recorded" in project.sika("webhooks"))
    assert re.search("warn .*Others have got in since", project.sika("doctor"))


@pytest.mark.parametrize(
    ("source", "fields", "causes"),
    [
        ("rabit", {}, ["names no source", "webhook URL"]),
        ("rabbit", {"mode": "live"}, ["rabbit: a live webhook", 'mode = "live"']),
        ("rabbit", {"amount": '"lots"'}, ["1 dead letter(s)", "sika redrive"]),
    ],
)
def test_a_webhook_that_came_and_was_not_recorded(project, inbox, source, fields, causes):
    project.configure(sources={"rabbit": "webrabbit"})
    project.dev()
    project.post_rabbit(1, source=source, **fields)
    until(lambda: project.sika("webhooks"))
    check_fails(project, *causes)


def test_with_the_log_off_refusals_are_still_named(project, inbox):
    project.configure(sources={"rabbit": "webrabbit"})
    project.set("webhook_log_days = 0")
    project.dev()
    assert project.post_rabbit(1, age=1000) == 401
    until(lambda: project.run("doctor", status=None).returncode)
    check_fails(project, "outside the 300 s window")
    assert project.sika("webhooks") == ""


def test_a_sika_dev_that_has_stopped(project, inbox):
    project.configure(sources={"generic": "generic"})
    assert "nothing has run here yet" in project.sika("doctor")
    project.dev().kill()
    check_fails(project, "not taking webhooks", "no `sika dev` is running")


def test_into_a_closed_pipe_it_ends_quietly_and_with_its_work_done(project, inbox):
    project.configure(sources={"generic": "generic"})
    project.dev()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([project.binary, "doctor"], cwd=project.folder, env=project.env, **pipes) as doctor:
        doctor.stdout.close()
        assert (doctor.stderr.read(), doctor.wait()) == (b"", 0)
    assert [json.loads(body)["type"] for _, body in inbox.deliveries] == ["sika.test"]
