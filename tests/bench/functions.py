"""Sika's functions beside the Python peer: the same runtime API, the same back end, taking turns."""

import json
import time
from statistics import median

from harness.lambda_runtime import Function, http_event
from harness.pipeline import Pipeline, webhook_event
from harness.processes import ROOT, TOOLS
from harness.project import SECRETS
from harness.web import Server

COLD_STARTS, WARM_WEBHOOKS, WARM_UP = 40, 1000, 50


def peer(pipeline, name, first_event=None):
    env = {
        **pipeline.env,
        "SIKA_INBOX": pipeline.env["SIKA_INBOX"] + "-peer",
        "SIKA_OUTBOX": pipeline.env["SIKA_OUTBOX"] + "-peer",
    }
    command = [TOOLS / "peer/bin/python", "-m", "awslambdaric", f"{name}.handler"]
    return Function(command, env, pipeline.project.folder / "peer.log", first_event, ROOT / "tests/bench/peer")


def bare(pipeline, first_event=None):
    env = {**pipeline.env, "SIKA_INBOX": pipeline.env["SIKA_INBOX"] + "-floor"}
    command = [pipeline.project.function.format("only-sqs")]
    return Function(command, env, pipeline.project.folder / "floor.log", first_event)


def cold(project):
    project.dev()
    pipeline = Pipeline(project)
    starters = {
        "sika": lambda event: pipeline.launch("ingest", event),
        "floor": lambda event: bare(pipeline, event),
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
    figure = "Process start to first acknowledgement"
    yield (
        figure,
        f"{sika:.1f} ms, peer {python:.0f} ms, {python / sika:.0f} times faster",
        "40 times",
        python / sika >= 40,
    )
    yield figure, f"{sika / floor:.2f} times a bare Rust function's {floor:.1f} ms", "1.5 times", sika / floor <= 1.5


def warm(project):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    project.dev()
    with Pipeline(project) as pipeline, Server(lambda *_: (200, b""), project.shop_port):
        ours = {name: pipeline.start(name) for name in ["ingest", "processor", "dispatcher", "api"]}
        theirs = {name: pipeline.enter_context(peer(pipeline, name)) for name in ["ingest", "processor"]}
        floor = pipeline.enter_context(bare(pipeline))
        sides = [(ours, "in"), (theirs, "in-peer")]

        def cpu():
            pairs = [side["ingest"].cpu_seconds() + side["processor"].cpu_seconds() for side, _ in sides]
            return [*pairs, floor.cpu_seconds()]

        for block in range(0, WARM_UP + WARM_WEBHOOKS, WARM_UP):
            if block == WARM_UP:
                before = cpu()
            for side, queue in sides:
                for number in range(block, block + WARM_UP):
                    assert side["ingest"].invoke(webhook_event(number))["statusCode"] == 200
                    assert pipeline.feed(queue, side["processor"]) == 1
            for number in range(block, block + WARM_UP):
                floor.invoke(webhook_event(number))
                pipeline.aws.delete("in-floor", pipeline.aws.receive("in-floor"))
            while pipeline.feed("out", ours["dispatcher"]):
                pass
        sika, python, least = ((end - start) * 1000 / WARM_WEBHOOKS for start, end in zip(before, cpu(), strict=True))
        assert len(pipeline.aws.receive("out-peer", 10_000)) == len(project.payments()) == WARM_UP + WARM_WEBHOOKS
        measured = f"{sika:.2f} ms, peer {python:.2f} ms, {python / sika:.1f} times less"
        measured += f"; one bare Rust function {least:.2f} ms"
        yield "CPU per warm webhook, ingest plus processor", measured, "8 times less", python / sika >= 8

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
        measured += f"; peer {max(function.peak_megabytes() for function in theirs.values()):.0f} MB"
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
