"""`sika dev`, in process and under `cargo lambda watch`."""

import json
import os
import re
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import scenarios
from standardwebhooks.webhooks import Webhook

from harness.demo import run_demo
from harness.local_aws import LocalAws
from harness.pages import Page, is_shown
from harness.processes import ROOT, is_listening, until
from harness.project import SECRETS
from harness.web import rabbit_body, rabbit_headers, request, request_until_served

PAY_PAGE = '[checkout]\nname = "Awa Cosmetics"\nsources = ["momo"]\n'


def log_lines(process):
    return [json.loads(line) for line in process.output().splitlines() if line.startswith("{") and line.endswith("}")]


def test_replays_ship_each_order_once(project):
    project.dev()
    project.shop()
    scenarios.replay_storm(project, first=1000, payments=70, posts=1000)


def test_the_same_path_under_cargo_lambda_watch_which_ends_with_its_parent(project):
    project.configure(extra=PAY_PAGE)
    dev = project.dev("--watch", seconds=1200, NO_COLOR="1")
    project.shop()
    project.simulate()
    scenarios.replay_storm(project, first=1000, payments=70, posts=1000)
    scenarios.mtn_callback_and_status_loop(project)
    check_front_door(project)
    check_pay_page(project)
    scenarios.awkward_ids(project, "INV%231042")
    for path in ["", "/v1/..", "/v1/%2e%2e"]:
        assert request("POST", f"{project.url}{path}/2015-03-31/functions/sika-processor/invocations", b"{}")[0] == 404

    watcher_port = int(re.search(r"runtime_addr=127.0.0.1:(\d+)", dev.output())[1])
    assert is_listening(watcher_port)
    os.kill(dev.popen.pid, signal.SIGKILL)
    until(lambda: not is_listening(watcher_port))


def test_mtn_and_the_status_api(project):
    project.dev()
    project.shop()
    project.simulate()
    scenarios.mtn_callback_and_status_loop(project)


def test_sigkill_straight_after_a_200_loses_nothing(project):
    project.shop()
    orders = [f"order-{number:02}" for number in range(40)]
    for first in range(0, 40, 10):
        dev = project.dev()
        project.place_orders(orders[first : first + 10])
        for number in range(first, first + 10):
            project.register("rabbit", f"{number:012}", orders[number])
        with ThreadPoolExecutor(10) as pool:
            assert set(pool.map(project.post_rabbit, range(first, first + 10))) == {200}
        dev.kill()
    project.dev()
    until(lambda: len(project.shipped()) >= 40)
    assert project.shipped() == orders


def test_a_restart_sends_an_unanswered_event_again_without_waiting_for_its_lease(project, inbox):
    # The lease would outlast the wait below.
    project.set_delivery_timeout(60)
    dev = project.dev()
    inbox.open.clear()
    project.post_rabbit(1)
    until(lambda: inbox.deliveries)
    dev.kill()
    inbox.open.set()
    project.dev()
    until(lambda: len(inbox.deliveries) == 2, 50)

    (first_headers, first), (second_headers, second) = inbox.deliveries
    assert (first, first_headers["webhook-id"]) == (second, second_headers["webhook-id"])
    assert (
        Webhook(SECRETS["SIKA_DESTINATION_SECRET"]).verify(second, second_headers)["id"] == first_headers["webhook-id"]
    )


def in_data_file(project, name, sql):
    with closing(sqlite3.connect(project.folder / ".sika" / name, timeout=60)) as database, database:
        return database.execute(sql).fetchall()


def test_restarts_do_not_multiply_the_backlog(project, inbox):
    inbox.open.clear()
    dev = project.dev("--max-deliveries", 1)
    for number in range(50):
        project.post_rabbit(number)
    until(lambda: len(project.payments()) == 50)
    for _ in range(3):
        dev.kill()
        sent = len(inbox.deliveries)
        dev = project.dev("--max-deliveries", 1)
        # Events are sent only once the start has queued all that it will.
        until(lambda sent=sent: len(inbox.deliveries) > sent)
    ((queued,),) = in_data_file(project, "queues.db", "SELECT count(*) FROM messages WHERE queue = 'outbox'")
    assert 45 <= queued < 60

    inbox.open.set()
    until(lambda: len({event["id"] for event in inbox.events()}) == 50)


def test_a_burst_of_large_webhooks_is_recorded_and_logged(project, inbox):
    dev = project.dev()
    # The processor then finds them all waiting at its start, and takes them in whole batches.
    in_data_file(
        project,
        "queues.db",
        "CREATE TRIGGER hold AFTER INSERT ON messages BEGIN UPDATE messages SET queue = 'held' WHERE id = new.id; END",
    )
    assert [project.post_rabbit(number, padding=os.urandom(125_000).hex()) for number in range(20)] == [200] * 20
    dev.kill()
    in_data_file(project, "queues.db", "DROP TRIGGER hold")
    in_data_file(project, "queues.db", "UPDATE messages SET queue = 'inbox'")
    dev = project.dev()
    until(lambda: "unexpected token" in dev.output() or len(project.sika("webhooks", "--json").splitlines()) == 20)
    assert "unexpected token" not in dev.output()
    assert len(project.payments()) == 20


def test_a_short_disk_fault_hides_no_message(project, inbox):
    dev = project.dev()
    fail = "BEGIN SELECT RAISE(FAIL, 'disk fault'); END"
    # The payment cannot be written, and then its webhook can be neither put off nor deleted.
    in_data_file(project, "payments.db", f"CREATE TRIGGER no_put BEFORE INSERT ON payments {fail}")
    for name, event in [
        ("no_delay", "UPDATE ON messages WHEN new.receives = old.receives"),
        ("no_end", "DELETE ON messages"),
    ]:
        in_data_file(project, "queues.db", f"CREATE TRIGGER {name} BEFORE {event} {fail}")
    assert project.post_rabbit(1) == 200
    dev.wait_for("message failed").wait_for("the data folder failed")

    in_data_file(project, "payments.db", "DROP TRIGGER no_put")
    in_data_file(project, "queues.db", "DROP TRIGGER no_delay")
    assert until(inbox.events)[0]["type"] == "payment.approved"
    in_data_file(project, "queues.db", "DROP TRIGGER no_end")
    until(lambda: in_data_file(project, "queues.db", "SELECT id FROM messages") == [])


def test_a_replayed_failure_of_another_payment_leaves_the_order_paid(project):
    project.dev()
    project.shop()
    project.place_orders(["order-9"])
    project.register("rabbit", f"{1:012}", "order-9")
    project.register("rabbit", f"{2:012}", "order-9")
    for number, status in [(1, "failed"), (2, "approved"), (1, "failed")]:
        project.post_rabbit(number, status=status)
    until(lambda: project.sika("list").count("delivered") == 2)
    project.sika("redeliver", f"{1:012}")
    until(lambda: project.sika("show", f"{1:012}").count("event 1 accepted") == 2)
    assert until(project.shipped) == ["order-9"]
    order = project.api("GET", "/order-9", under="orders")[1]
    assert (order["status"], order["paid_minor"]) == ("paid", 4250)


def test_logs_name_the_payment_hold_no_error_and_no_secret_or_phone_number(project, inbox):
    dev = project.dev("--json-logs")
    project.simulate()
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda age: project.post_rabbit(5, age=age), range(10))) == [200] * 10
    project.send("momo", "--simulated")
    until(lambda: dev.output().count("webhook recorded") >= 11 and dev.output().count("event delivered") == 2)

    # On a busy machine a webhook can be answered 503 and sent again, which is logged as an error.
    lines = [line for line in log_lines(dev) if "level" in line and line["message"] != "webhook not stored"]
    assert {line["level"] for line in lines} == {"DEBUG", "INFO"}
    assert sum((line.get("source"), line.get("transaction_id")) == ("rabbit", f"{5:012}") for line in lines) >= 12
    assert len(inbox.deliveries) == 2
    assert project.post("momo/wrong-token-240000001", b"{}", {}) == 401
    assert not [text for text in [*SECRETS.values(), "for-tests", "240000001"] if text in dev.output()]


def test_answers_at_the_front_door(project):
    project.dev()
    check_front_door(project)
    scenarios.awkward_ids(project, "INV%231042", "INV?1042")


def check_front_door(project):
    secret, largest = SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"], rabbit_body(1).ljust(256 * 1024)
    for method, path, body, status, error in [
        ("PUT", "/webhooks/rabbit/", largest, 200, None),
        ("POST", "/webhooks/%72abbit", b"", 200, None),
        ("POST", "/webhooks/rabbit", largest + b" ", 413, "too_large"),
        ("POST", "/webhooks/nobody", b"{}", 404, "unknown_source"),
        ("POST", "/webhooks/wave", b"{}", 401, "not_authentic"),
        ("GET", "/webhooks/rabbit", b"", 405, "method_not_allowed"),
        ("GET", "/health", b"", 200, None),
        ("GET", "/", b"", 404, "not_found"),
    ]:
        answer = request_until_served(method, project.url + path, body, rabbit_headers(secret, body))
        assert (answer[0], json.loads(answer[1]).get("error")) == (status, error), path


def test_the_front_door_leads_to_the_pay_page(project):
    project.configure(extra=PAY_PAGE)
    project.dev()
    check_pay_page(project)


def check_pay_page(project):
    url = project.sika("link", "--amount", 80, "--currency", "GHS").strip()
    assert url.startswith(f"{project.url}/pay/")
    for method, address, body, status, words in [
        ("GET", url, None, 200, "Awa Cosmetics"),
        ("GET", f"{url}?back", None, 303, ""),
        ("POST", url, "source=momo", 400, "Enter your phone number"),
        ("GET", f"{url}A", None, 404, "This link does not work"),
    ]:
        answer = request_until_served(method, address, body, {"Content-Type": "application/x-www-form-urlencoded"})
        assert (answer[0], words in answer[1].decode()) == (status, True), address


def test_secrets_with_stray_space_work_and_every_destination_secret_signs(project, inbox):
    old, new = SECRETS["SIKA_DESTINATION_SECRET"], "whsec_bmV3LWRlc3RpbmF0aW9uLXNlY3JldA=="
    project.dev(
        SIKA_RABBIT_WEBHOOK_SECRET=SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"] + "\n",
        SIKA_DESTINATION_SECRET=f"{new}, {old}\r\n",
    )
    assert project.post_rabbit(1) == 200
    ((headers, body),) = until(lambda: inbox.deliveries)
    assert [Webhook(secret).verify(body, headers)["type"] for secret in (old, new)] == ["payment.approved"] * 2


def test_an_empty_secret_stops_start_up_before_anything_is_stored(project):
    assert (
        "SIKA_WAVE_WEBHOOK_SECRET is missing or empty"
        in project.run("dev", status=2, SIKA_WAVE_WEBHOOK_SECRET="").stderr
    )
    assert not (project.folder / ".sika").exists()


def test_live_mode_ignores_test_events_and_refuses_to_send(project):
    project.configure("live", {"rabbit": "webrabbit"})
    dev = project.dev("--json-logs")
    assert project.post_rabbit(1) == 200
    until(lambda: any(line.get("Ignored") == 1 for line in log_lines(dev)))
    assert "live" in project.run("send", "rabbit", status=2).stderr
    assert project.payments() == []


def test_a_data_folder_has_one_user_and_one_mode(project):
    dev = project.dev()
    assert "another `sika dev`" in project.run("dev", "--port", 0, status=2).stderr
    dev.kill()
    assert "no `sika dev` is running" in project.run("list", status=2).stderr
    project.configure("live", {"rabbit": "webrabbit"})
    assert "holds test payments" in project.run("dev", "--port", 0, status=2).stderr


def test_the_local_table_and_secrets_need_the_data_folder_s_key(project):
    project.dev()
    stranger = LocalAws(project)
    stranger.key = "guess"
    assert stranger.relay("AmazonSSM.GetParameter", '{"Name":"/sika/sika-dev/v2/ingest"}')[0] == 400
    assert (project.folder / ".sika/access.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("init", [False, True])
def test_a_new_user_s_first_minute(project, init):
    for name in ("sika.toml", ".env"):
        (project.folder / name).unlink()
    if init:
        (project.folder / ".env").write_text("DATABASE_URL=kept")
        project.run("init")
        assert (project.folder / ".env").read_text().startswith("DATABASE_URL=kept\n")
        assert "exists already" in project.run("init", status=2).stderr
        config = project.folder / "sika.toml"
        config.write_text(config.read_text().replace(":8000", f":{project.shop_port}"))
    dev = project.dev()
    assert project.send("rabbit", "--id", "000000000042", "--amount", "9.5", "--copies", 3).count("200 ") == 3
    assert until(project.payments)[0]["amount"] == "9.50"
    if not init:
        dev.wait_for('"type":"payment.approved"')


def test_the_demo_ships_40_orders_once_as_the_readme_shows():
    output = run_demo().output
    (in_readme,) = Page(ROOT / "README.md").code("text")
    assert is_shown(in_readme, output), output
    assert "40 orders shipped once, 0 twice, 0 never" in output
    assert "1 payment.corrected" in output
