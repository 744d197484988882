"""`sika list` and `sika export` on a large ledger."""

import json
import subprocess
import time

from harness.local_aws import LocalAws
from harness.processes import peak_megabytes, until
from harness.web import Server

MODEL = 999_999_999_999


def stream(project, *arguments):
    """Seconds to the first 50 lines, seconds in all, the count of lines, and the peak megabytes."""
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [project.binary, *arguments], cwd=project.folder, env=project.env, stdout=subprocess.PIPE
    ) as sika:
        for count, _ in enumerate(sika.stdout, 1):
            if count == 50:
                first = time.perf_counter() - began
            if count % 500 == 0:
                peak = peak_megabytes(sika.pid) or peak
    assert sika.returncode == 0
    return first, time.perf_counter() - began, count, peak


def streaming(project):
    project.dev()
    with Server(lambda *_: (200, b""), project.shop_port):
        project.post_rabbit(MODEL)
        until(lambda: "delivered" in project.sika("list"))
    aws = LocalAws(project)
    key = {"transactionId": {"S": str(MODEL)}, "source": {"S": "rabbit"}}
    model = aws.call("dynamodb", "GetItem", TableName="payments", Key=key)["Item"]

    def copy(number):
        return {"PutRequest": {"Item": json.loads(json.dumps(model).replace(str(MODEL), f"{number:012}"))}}

    results = {}
    for first, size in [(0, 10_000), (10_000, 100_000)]:
        for start in range(first, size, 25):
            aws.call(
                "dynamodb", "BatchWriteItem", RequestItems={"payments": [copy(n) for n in range(start, start + 25)]}
            )
        results[size] = {"list": stream(project, "list"), "export": stream(project, "export", "--date", "today")}
    for command, (first, whole, lines, peak) in results[100_000].items():
        assert lines > 100_000
        small_peak = results[10_000][command][3]
        measured = f"first page in {first * 1000:.0f} ms, all in {whole:.0f} s, "
        measured += f"{peak:.1f} MB against {small_peak:.1f} MB at 10,000"
        yield (
            f"sika {command} on 100,000 payments",
            measured,
            "under 1 s, flat memory",
            first < 1 and peak / small_peak <= 1.2,
        )
