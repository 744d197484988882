"""A user's folder, with the programs that run in it: Sika, the simulator and an example shop."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

from harness.processes import ROOT, TARGET, Process, environment, free_port
from harness.web import rabbit_body, rabbit_headers, request, request_until_served

SECRETS = {
    "SIKA_DESTINATION_SECRET": "whsec_ZGVzdGluYXRpb24tc2VjcmV0LWZvci10ZXN0cw==",
    "SIKA_READ_KEYS": "read-key-for-tests-only",
    "SIKA_WRITE_KEYS": "write-key-for-tests-only",
    "SIKA_OPERATOR_KEYS": "operator-key-for-tests-only",
    "SIKA_RABBIT_WEBHOOK_SECRET": "whsec_rabbit-secret-for-tests",
    "SIKA_WAVE_WEBHOOK_SECRET": "wave_sn_WHS_secret-for-tests",
    "SIKA_STRIPE_WEBHOOK_SECRET": "whsec_stripe-secret-for-tests",
    "SIKA_PAYSTACK_WEBHOOK_SECRET": "sk_test_paystack-key-for-tests",
    "SIKA_GENERIC_WEBHOOK_SECRET": "whsec_Z2VuZXJpYy1zZWNyZXQtZm9yLXRlc3Rz",
    "SIKA_MOMO_WEBHOOK_SECRET": "momo+url/token=for-tests",
    "SIKA_MOMO_API_USER": "momo-user-for-tests",
    "SIKA_MOMO_API_KEY": "momo-key-for-tests",
    "SIKA_MOMO_SUBSCRIPTION_KEY": "momo-subscription-for-tests",
}
SOURCES = {
    "rabbit": "webrabbit",
    "wave": "wave",
    "stripe": "stripe",
    "paystack": "paystack",
    "generic": "generic",
    "momo": "mtn-momo",
}
EXAMPLES = ROOT / "examples"
SHOPS = {"python": [sys.executable, EXAMPLES / "python/shop.py"], "node": ["node", EXAMPLES / "node/shop.js"]}


class Project(ExitStack):
    def __init__(self, folder, profile="debug"):
        super().__init__()
        self.folder, self.profile = folder, profile
        self.binary = TARGET / profile / "sika"
        # Release runs use the functions as `cargo lambda build` makes them.
        self.function = f"{TARGET}/debug/{{}}" if profile == "debug" else f"{TARGET}/lambda/{{}}/bootstrap"
        self.env = environment()
        self.target = []
        self.shop_port, self.provider_port = free_port(), free_port()
        self.url = None
        self.configure()

    def use(self, binaries):
        """Runs the command and the functions from another folder."""
        self.binary, self.function = binaries / "sika", f"{binaries}/{{}}"

    def configure(self, mode="test", sources=SOURCES, extra="", **secrets):
        text = f'mode = "{mode}"\n[destination]\nurl = "http://127.0.0.1:{self.shop_port}/hooks"\n'
        for name, provider in sources.items():
            text += f'[sources.{name}]\nprovider = "{provider}"\n'
            text += f'base_url = "http://127.0.0.1:{self.provider_port}/{name}"\n'
        (self.folder / "sika.toml").write_text(text + extra)
        (self.folder / ".env").write_text("".join(f"{n}={v}\n" for n, v in {**SECRETS, **secrets}.items()))

    def set_destination(self, setting):
        config = self.folder / "sika.toml"
        config.write_text(config.read_text().replace("[destination]", f"[destination]\n{setting}"))

    def set_source(self, name, setting):
        config = self.folder / "sika.toml"
        config.write_text(config.read_text().replace(f"[sources.{name}]", f"[sources.{name}]\n{setting}"))

    def set(self, setting):
        """Adds a setting that is in no table."""
        config = self.folder / "sika.toml"
        config.write_text(f"{setting}\n{config.read_text()}")

    def set_delivery_timeout(self, seconds):
        self.set_destination(f"timeout_seconds = {seconds}")

    def start(self, name, *command, **env):
        process = Process(command, self.folder / f"{name}.log", self.folder, {**self.env, **env})
        self.callback(process.kill)
        return process

    def dev(self, *options, seconds=60, port=None, **env):
        port = port or free_port()
        self.url = f"http://127.0.0.1:{port}"
        return self.start("dev", self.binary, "dev", "--port", port, *options, **env).wait_for("status API", seconds)

    def console(self):
        """Starts the console, and gives the address that it prints."""
        process = self.start("console", self.binary, "console", "--port", 0, *self.target).wait_for("Whoever has")
        return re.search(r"http://\S+", process.output())[0]

    def simulate(self, *options):
        return self.start("simulator", self.binary, "simulate", *options).wait_for("Simulating")

    def run(self, *arguments, status=0, **env):
        """Runs `sika` and checks its exit status, unless that is given as None."""
        command = [self.binary, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env={**self.env, **env}, capture_output=True, text=True)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def sika(self, *arguments, status=0):
        """The output of a command that works on the running system, local or deployed."""
        return self.run(*arguments, *self.target, status=status).stdout

    def send(self, source, *options):
        """Runs `sika send`, and again for the same payment if it was answered 503. Gives its last output."""
        # A stack's own URL looks like a host on AWS, so it is never called.
        address = ["--url", self.url] if self.target else []
        for _ in range(20):
            done = self.run("send", source, *options, *address, status=None)
            if "\n  503 " not in done.stdout:
                break
            if "--id" not in options:
                options += ("--id", done.stdout.split()[1])
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def payments(self, *filters):
        return [json.loads(line) for line in self.sika("list", "--json", *filters).splitlines()]

    def api(self, method, path="", body=None, key=SECRETS["SIKA_WRITE_KEYS"], under="transactions"):
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        status, answer = request(method, f"{self.url}/v1/{under}{path}", body and json.dumps(body), headers)
        return status, json.loads(answer)

    def concerns(self):
        """Every open concern, as a read key gets them from the API."""
        found, query = [], "?limit=100"
        while True:
            status, page = self.api("GET", query, key=SECRETS["SIKA_READ_KEYS"], under="concerns")
            assert status == 200, page
            found += page["items"]
            if not page["next_cursor"]:
                return found
            query = f"?limit=100&cursor={page['next_cursor']}"

    def register(self, source, transaction_id, reference, **more):
        body = {"source": source, "transaction_id": transaction_id, "reference": reference, **more}
        assert self.api("POST", body=body)[0] == 201

    def post(self, source, body, headers, method="POST", tries=20):
        return request_until_served(method, f"{self.url}/webhooks/{source}", body, headers, tries)[0]

    def post_rabbit(self, number, age=0, source="rabbit", tries=20, **fields):
        body = rabbit_body(number, **fields)
        return self.post(source, body, rabbit_headers(SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"], body, age), tries=tries)

    def play(self, source, step, transaction_id, minor=4250, created_at=None):
        """Makes something true at the simulated provider, and gives the webhooks' bodies instead of sending them."""
        sale = {
            "id": transaction_id,
            "reference": f"ref-{transaction_id}",
            "money": {"minor": minor, "currency": "GHS"},
            "phone": "233240000002",
            "created_at": created_at or "2026-01-01",
        }
        url = f"http://127.0.0.1:{self.provider_port}/{source}/_simulator"
        status, body = request("POST", url, json.dumps({"play": [sale, step]}))
        assert status == 200, body
        return [bytes(callback["body"]) for callback in json.loads(body)]

    def shop_settings(self):
        secrets = {name: SECRETS[name] for name in ("SIKA_DESTINATION_SECRET", "SIKA_WRITE_KEYS")}
        return {**secrets, "SHOP_DB": str(self.folder / "shop.db"), "PORT": str(self.shop_port)}

    def shop(self, language="python", **env):
        """Starts an example shop."""
        env = {**self.shop_settings(), **env}
        if language != "php":
            return self.start("shop", *SHOPS[language], "serve", **env).wait_for("listening")
        # With several workers, the copies of an event really race.
        command = ["php", "-S", f"127.0.0.1:{self.shop_port}", "-t", EXAMPLES / "php/public"]
        return self.start("shop", *command, PHP_CLI_SERVER_WORKERS="4", **env).wait_for("started")

    def check_out(self, language, *arguments, status=0, **env):
        """Runs an example shop's `order` command, checks its exit status, and gives its output."""
        command = ["php", EXAMPLES / "php/order.php"] if language == "php" else [*SHOPS[language], "order"]
        env = {**self.env, **self.shop_settings(), "SIKA_URL": self.url, **env}
        done = subprocess.run([*command, *arguments], cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def in_shop(self, sql, rows=None):
        with closing(sqlite3.connect(self.folder / "shop.db", timeout=30)) as db, db:
            return (db.executemany(sql, rows) if rows else db.execute(sql)).fetchall()

    def place_orders(self, references):
        """Does what the shop's `order` command does, without a process for each order. Sika must be running."""
        self.in_shop("INSERT INTO orders VALUES (?, '42.50', 'GHS')", [(reference,) for reference in references])
        for reference in references:
            order = {"reference": reference, "amount": "42.50", "currency": "GHS"}
            assert self.api("POST", body=order, under="orders")[0] == 201

    def shipped(self, prefix=""):
        rows = self.in_shop("SELECT reference FROM shipments ORDER BY reference")
        return [reference for (reference,) in rows if reference.startswith(prefix)]
