"""Sika's functions beside the Python peer and a bare Rust pair: one runtime API, one back end, taking turns."""

import json
import re
import time
from statistics import median

from harness.lambda_runtime import Function, http_event
from harness.pipeline import Pipeline, webhook_event
from harness.processes import FUNCTIONS, ROOT, TOOLS
from harness.project import SECRETS
from harness.web import Server

COLD_STARTS, WARM_WEBHOOKS, WARM_UP = 150, 3000, 50


def beside(pipeline, name):
    """The environment of functions with queues of their own."""
    return {**pipeline.env, **{queue: f"{pipeline.env[queue]}-{name}" for queue in ("SIKA_INBOX", "SIKA_OUTBOX")}}


def peer(pipeline, name, first_event=None):
    env = beside(pipeline, "peer")
    command = [TOOLS / "peer/bin/python", "-m", "awslambdaric", f"{name}.handler"]
    return Function(command, env, pipeline.project.folder / "peer.log", first_event, ROOT / "tests/bench/peer")


def bare(pipeline, name, first_event=None):
    command = [pipeline.project.function.format(f"bare-{name}")]
    return Function(command, beside(pipeline, "floor"), pipeline.project.folder / "floor.log", first_event)


def configure_every_provider(project):
    """The settings of `sika init` with a source for each provider, and no address beyond this machine."""
    config, env = project.folder / "sika.toml", project.folder / ".env"
    config.unlink()
    env.unlink()
    providers = re.search(r"possible values: ([^]]+)", project.sika("init", "--help"))[1].replace(",", " ").split()
    project.sika("init", "--provider", ",".join(providers))
    base = f'"http://127.0.0.1:{project.provider_port}"'
    text = re.sub(r"(?m)^provider = .*", rf"\g<0>\nbase_url = {base}", config.read_text())
    text = text.replace('provider = "flutterwave-v4"', f'provider = "flutterwave-v4"\ntoken_url = {base}')
    config.write_text(text.replace("[sources.webrabbit]", "[sources.rabbit]").replace('account = ""', 'account = "1"'))
    secrets = re.sub(r"(?m)^SIKA_(WEB)?RABBIT_.*", "", env.read_text())
    secrets = re.sub(r"(?m)^(\w+)=$", r"\1=sk_test_key-for-tests-only", secrets)
    env.write_text(f"{secrets}SIKA_RABBIT_WEBHOOK_SECRET={SECRETS['SIKA_RABBIT_WEBHOOK_SECRET']}\n")
    return len(providers)


def cold(project):
    providers = configure_every_provider(project)
    project.dev()
    pipeline = Pipeline(project)
    starters = {
        "sika": lambda event: pipeline.launch("ingest", event),
        "floor": lambda event: bare(pipeline, "ingest", event),
        "peer": lambda event: peer(pipeline, "ingest", event),
    }
    times = {name: [] for name in starters}
    for number in range(COLD_STARTS):
        # Each takes its turn after each of the others, since what ran last leaves the caches colder or warmer.
        for name in sorted(starters, reverse=bool(number % 2)):
            with starters[name](webhook_event(number)) as function:
                assert function.result()["statusCode"] == 200
                times[name].append((function.answered_at - function.started_at) * 1000)
    sika, floor, python = (median(times[name]) for name in starters)
    figure = f"Process start to first acknowledgement, with {providers} providers"
    measured = f"{sika:.1f} ms, peer {python:.0f} ms, {python / sika:.1f} times faster"
    yield figure, measured, "45 times", python / sika >= 45
    yield figure, f"{sika / floor:.2f} times a bare Rust function's {floor:.1f} ms", "1.5 times", sika / floor <= 1.5


def cpu_per_webhook(pipeline, pairs, dispatcher, first, batch):
    """The milliseconds that each of the `pairs`, by its queue, takes for a new webhook."""

    def cpu():
        return [ingest.cpu_seconds() + processor.cpu_seconds() for ingest, processor in pairs.values()]

    for block in range(first, first + WARM_UP + WARM_WEBHOOKS, WARM_UP):
        if block == first + WARM_UP:
            before = cpu()
        # Each goes first in turn, since that one follows the dispatcher and finds the caches cold.
        for queue, (ingest, processor) in sorted(pairs.items(), reverse=bool(block // WARM_UP % 2)):
            for count, number in enumerate(range(block, block + WARM_UP), 1):
                assert ingest.invoke(webhook_event(number))["statusCode"] == 200
                if count % batch == 0:
                    assert pipeline.feed(queue, processor) == batch
        while pipeline.feed("out", dispatcher):
            pass
    return [(end - start) * 1000 / WARM_WEBHOOKS for start, end in zip(before, cpu(), strict=True)]


def warm(project):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    project.dev()
    with Pipeline(project) as pipeline, Server(lambda *_: (200, b""), project.shop_port):
        ours = {name: pipeline.start(name) for name in FUNCTIONS}
        pair, each = [ours["ingest"], ours["processor"]], WARM_UP + WARM_WEBHOOKS
        theirs, bare_pair = (
            [pipeline.enter_context(start(pipeline, name)) for name in ("ingest", "processor")]
            for start in (peer, bare)
        )
        sika, floor = cpu_per_webhook(pipeline, {"in": pair, "in-floor": bare_pair}, ours["dispatcher"], 0, 1)
        measured = f"{sika:.2f} ms, {sika / floor:.2f} times a bare Rust pair's {floor:.2f} ms"
        yield "CPU per warm webhook, ingest plus processor", measured, "1.4 times", sika / floor <= 1.4

        sika, python = cpu_per_webhook(pipeline, {"in": pair, "in-peer": theirs}, ours["dispatcher"], each, 10)
        measured = f"{sika:.2f} ms, peer {python:.2f} ms, {python / sika:.1f} times less"
        yield "The same in batches of ten", measured, "6 times less", python / sika >= 6
        passed_on = [len(pipeline.aws.receive(queue, 10_000)) for queue in ("out-floor", "out-peer")]
        assert (passed_on, len(project.payments())) == ([each, each], 2 * each)

        # The peak includes lookups, a sweep and the longest page of the list.
        key = {"Authorization": f"Bearer {SECRETS['SIKA_WRITE_KEYS']}"}
        pipeline.tick()
        for number in range(5000, 5010):
            body = json.dumps({"source": "rabbit", "transaction_id": f"{number:012}"}).encode()
            for event in [
                http_event("/v1/transactions", body, key),
                http_event(f"/v1/transactions/{number:012}", headers=key, method="GET"),
                http_event("/v1/transactions", headers=key, method="GET", query="limit=100"),
            ]:
                assert ours["api"].invoke(event)["statusCode"] < 300
        time.sleep(3)
        assert pipeline.feed("in", ours["processor"])
        peaks = {name: function.peak_megabytes() for name, function in ours.items()}
        measured = ", ".join(f"{name} {peak:.1f} MB" for name, peak in peaks.items())
        measured += f"; peer {max(function.peak_megabytes() for function in theirs):.0f} MB"
        yield "Peak memory", measured, "20 MB", max(peaks.values()) <= 20


def scale(project):
    project.dev()
    results, first = [], 0
    with Server(lambda *_: (200, b""), project.shop_port):
        for payments in (1000, 10_000):
            with Pipeline(project) as pipeline:
                ingest, processor, dispatcher = map(pipeline.start, ["ingest", "processor", "dispatcher"])
                began = time.perf_counter()
                for number in range(first, first + payments):
                    assert ingest.invoke(webhook_event(number))["statusCode"] == 200
                    if number % 10 == 9:
                        assert (pipeline.feed("in", processor), pipeline.feed("out", dispatcher)) == (10, 10)
                peak = max(function.peak_megabytes() for function in (ingest, processor, dispatcher))
                results.append(((time.perf_counter() - began) * 1000 / payments, peak))
            first += payments
    (few_ms, few_mb), (many_ms, many_mb) = results
    measured = f"{few_ms:.2f} to {many_ms:.2f} ms a payment, {few_mb:.1f} to {many_mb:.1f} MB"
    yield "From 1,000 payments to 10,000", measured, "flat, within 20%", max(many_ms / few_ms, many_mb / few_mb) <= 1.2
