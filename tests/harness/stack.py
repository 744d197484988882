"""The real template and binaries, deployed by `sika deploy` to ministack with IAM enforced."""

import shutil
import subprocess
import zipfile
from contextlib import contextmanager

import boto3

from harness.processes import FUNCTIONS, ROOT, TARGET, TOOLS, environment, free_port, is_listening, until


def pack_release(folder, binaries=TARGET / "debug", template=ROOT / "infra/template.yaml"):
    """The debug binaries, laid out as a release archive is."""
    zips = folder / "functions/x86_64"
    zips.mkdir(parents=True)
    shutil.copy(template, folder / "template.yaml")
    for name in FUNCTIONS:
        bootstrap = folder / f"lambda/sika-{name}/bootstrap"
        bootstrap.parent.mkdir(parents=True)
        subprocess.run(["strip", "-o", bootstrap, binaries / f"sika-{name}"], check=True)
        with zipfile.ZipFile(zips / f"sika-{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(bootstrap, "bootstrap")
    return folder


class Stack:
    def __init__(self, project):
        self.project = project
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        project.env = environment(AWS_ENDPOINT_URL=self.endpoint)
        project.target = ["--stack", "sika"]
        options = {"BIND_HOST": "127.0.0.1", "SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0", "AUTH": "true"}
        scratch = project.folder / "ministack"
        scratch.mkdir()
        self.emulator = project.start(
            "ministack", TOOLS / "test/bin/ministack", GATEWAY_PORT=str(port), TMPDIR=str(scratch), **options
        )
        until(lambda: is_listening(port), what=self.emulator.output)

    def client(self, service):
        session = boto3.Session("test", "test", region_name="us-east-1")
        return session.client(service, endpoint_url=self.endpoint)

    def deploy(self, *options):
        output = self.project.run("deploy", *options).stdout
        # The stack's own URL looks like a host on AWS, so it is never called.
        (gateway,) = self.client("apigatewayv2").get_apis()["Items"]
        self.project.url = f"{self.endpoint}/_aws/execute-api/{gateway['ApiId']}/$default"
        return output

    def all_items(self):
        pages = self.client("dynamodb").get_paginator("scan").paginate(TableName="sika-payments")
        return [item for page in pages for item in page["Items"]]

    def items(self):
        """Those that are payments."""
        return [item for item in self.all_items() if not item["source"]["S"].startswith("#")]

    def logs(self):
        """All that the functions and the emulator have logged."""
        logs, lines = self.client("logs"), [self.emulator.output()]
        for group in logs.describe_log_groups()["logGroups"]:
            pages = logs.get_paginator("filter_log_events").paginate(logGroupName=group["logGroupName"])
            lines += [event["message"] for page in pages for event in page["events"]]
        return "\n".join(lines)

    @contextmanager
    def without(self, function):
        """Meanwhile, that function is given nothing from its queue."""
        client = self.client("lambda")
        (mapping,) = client.list_event_source_mappings(FunctionName=f"sika-{function}")["EventSourceMappings"]
        client.update_event_source_mapping(UUID=mapping["UUID"], Enabled=False)
        try:
            yield
        finally:
            client.update_event_source_mapping(UUID=mapping["UUID"], Enabled=True)

    def parameters(self, prefix):
        """Each function's settings under `prefix`, as text."""
        get = self.client("ssm").get_parameter
        return {name: get(Name=f"{prefix}/{name}", WithDecryption=True)["Parameter"]["Value"] for name in FUNCTIONS}

    def queue_url(self, name):
        return self.client("sqs").get_queue_url(QueueName=f"sika-{name}")["QueueUrl"]
