"""The real template and binaries, deployed by `sika deploy` to ministack with IAM enforced."""

import json
import os
import shutil
import subprocess
import zipfile
from contextlib import contextmanager

import boto3

from harness.processes import (
    BUILT_FUNCTIONS,
    FUNCTIONS,
    ROOT,
    TARGET,
    TOOLS,
    environment,
    free_port,
    is_listening,
    until,
)


def pack_release(folder, binaries=TARGET / "debug", template=ROOT / "infra/template.yaml"):
    """The debug binaries, laid out as a release archive is."""
    zips = folder / "functions/x86_64"
    zips.mkdir(parents=True)
    shutil.copy(template, folder / "template.yaml")
    for name in BUILT_FUNCTIONS:
        if not (binaries / f"sika-{name}").exists():
            continue  # An earlier release has fewer.
        bootstrap = folder / f"lambda/sika-{name}/bootstrap"
        bootstrap.parent.mkdir(parents=True)
        subprocess.run(["strip", "-o", bootstrap, binaries / f"sika-{name}"], check=True)
        with zipfile.ZipFile(zips / f"sika-{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(bootstrap, "bootstrap")
    return folder


def edit_release(release, name, old, new):
    """A release with the same zips, and another template."""
    folder, template = release.with_name(name), (release / "template.yaml").read_text()
    assert template.count(old) == 1
    shutil.copytree(release / "functions", folder / "functions", copy_function=os.link)
    (folder / "template.yaml").write_text(template.replace(old, new))
    return folder


def doomed_release(release, after):
    """A release whose deploy fails once the resources `after` are done: it names a log group that does not exist."""
    doomed = {"Type": "AWS::Logs::LogStream", "DependsOn": after, "Properties": {"LogGroupName": "nowhere"}}
    return edit_release(release, "doomed", "\nResources:\n", f"\nResources:\n  Doomed: {json.dumps(doomed)}\n")


def stand_in(folder, name, script):
    """Writes a shell script that takes a program's place, and gives a PATH that finds it first."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return f"{folder}:{environment()['PATH']}"


class Stack:
    def __init__(self, project, concurrent_executions=1000):
        self.project = project
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        project.env = environment(AWS_ENDPOINT_URL=self.endpoint)
        project.target = ["--stack", "sika"]
        options = {"BIND_HOST": "127.0.0.1", "SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0", "AUTH": "true"}
        options["LAMBDA_ACCOUNT_CONCURRENCY"] = str(concurrent_executions)
        scratch = project.folder / "ministack"
        scratch.mkdir()
        self.emulator = project.start(
            "ministack", TOOLS / "test/bin/ministack", GATEWAY_PORT=str(port), TMPDIR=str(scratch), **options
        )
        until(lambda: is_listening(port), what=self.emulator.output)

    def client(self, service, credentials=None):
        keys = credentials or environment()
        session = boto3.Session(keys["AWS_ACCESS_KEY_ID"], keys["AWS_SECRET_ACCESS_KEY"], region_name="us-east-1")
        return session.client(service, endpoint_url=self.endpoint)

    def deploy(self, *options):
        output = self.project.run("deploy", *options).stdout
        self.find_gateway()
        return output

    def find_gateway(self):
        # The stack's own URL looks like a host on AWS, so it is never called.
        (gateway,) = self.client("apigatewayv2").get_apis()["Items"]
        self.gateway = gateway["ApiId"]
        self.project.url = f"{self.endpoint}/_aws/execute-api/{self.gateway}/$default"

    def throttles(self):
        """The rate and the burst of each route. The emulator stores them, and enforces neither."""
        client, bodies = self.client("apigatewayv2"), []
        # It answers with the template's spelling of these names, which boto3 leaves out.
        client.meta.events.register("after-call", lambda http_response, **_: bodies.append(http_response.content))
        client.get_stage(ApiId=self.gateway, StageName="$default")
        stage, routes = (
            json.loads(bodies[0]),
            [each["RouteKey"] for each in client.get_routes(ApiId=self.gateway)["Items"]],
        )
        limits = {route: stage["routeSettings"].get(route, stage["defaultRouteSettings"]) for route in routes}
        return {
            route: (int(of["ThrottlingRateLimit"]), int(of["ThrottlingBurstLimit"])) for route, of in limits.items()
        }

    def describe(self):
        """The stack's status, parameters and outputs."""
        (stack,) = self.client("cloudformation").describe_stacks(StackName="sika")["Stacks"]
        parameters = {entry["ParameterKey"]: entry["ParameterValue"] for entry in stack["Parameters"]}
        outputs = {entry["OutputKey"]: entry["OutputValue"] for entry in stack.get("Outputs", [])}
        return stack["StackStatus"], parameters, outputs

    def code(self):
        return {
            each["FunctionName"]: each["CodeSha256"] for each in self.client("lambda").list_functions()["Functions"]
        }

    def restart(self):
        """Ends every warm function, which could otherwise keep its old settings for a minute."""
        client = self.client("lambda")
        for each in client.list_functions()["Functions"]:
            client.update_function_configuration(FunctionName=each["FunctionName"], Timeout=each["Timeout"])

    def triggers(self):
        return self.client("lambda").list_event_source_mappings()["EventSourceMappings"]

    def state(self):
        """All that a deploy can change."""
        formation, tables = self.client("cloudformation"), self.client("dynamodb")
        stacks = formation.describe_stacks()["Stacks"]
        settings = self.client("ssm").get_parameters_by_path(Path="/sika", Recursive=True, WithDecryption=True)
        buckets = [bucket["Name"] for bucket in self.client("s3").list_buckets()["Buckets"]]
        return {
            "stacks": stacks,
            "change sets": [formation.list_change_sets(StackName=each["StackName"])["Summaries"] for each in stacks],
            "settings": settings["Parameters"],
            "uploads": [self.client("s3").list_objects_v2(Bucket=name).get("Contents") for name in buckets],
            "tables": [tables.describe_table(TableName=name)["Table"] for name in tables.list_tables()["TableNames"]],
            "triggers": [trigger["State"] for trigger in self.triggers()],
        }

    def all_items(self):
        pages = self.client("dynamodb").get_paginator("scan").paginate(TableName="sika-payments")
        return [item for page in pages for item in page["Items"]]

    def items(self):
        """Those that are payments."""
        return [item for item in self.all_items() if not item["source"]["S"].startswith("#")]

    def logs(self):
        """All that the functions and the emulator have logged."""
        groups = self.client("logs").describe_log_groups()["logGroups"]
        return "\n".join([self.emulator.output(), *(self.log_of(group["logGroupName"]) for group in groups)])

    def log_of(self, group):
        pages = self.client("logs").get_paginator("filter_log_events").paginate(logGroupName=group)
        return "\n".join(event["message"] for page in pages for event in page["events"])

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

    def parameters(self, prefix, names=FUNCTIONS):
        """Each function's settings under `prefix`, as text."""
        get = self.client("ssm").get_parameter
        return {name: get(Name=f"{prefix}/{name}", WithDecryption=True)["Parameter"]["Value"] for name in names}

    def person(self, name, policy):
        """Makes a user who has only the stack's `Support` or `Operator` policy. Gives its ARN and its credentials."""
        iam = self.client("iam")
        arn = iam.create_user(UserName=name)["User"]["Arn"]
        iam.attach_user_policy(UserName=name, PolicyArn=self.describe()[2][f"{policy}PolicyArn"])
        return arn, self.credentials_of(name)

    def credentials_like(self, function):
        """Those of a new user who has the policy of that function's role, which only Lambda may assume."""
        iam = self.client("iam")
        role = self.client("lambda").get_function_configuration(FunctionName=f"sika-{function}")["Role"]
        policy = iam.get_role_policy(RoleName=role.split("/")[-1], PolicyName=function)["PolicyDocument"]
        iam.create_user(UserName=function)
        iam.put_user_policy(UserName=function, PolicyName=function, PolicyDocument=json.dumps(policy))
        return self.credentials_of(function)

    def credentials_of(self, user):
        key = self.client("iam").create_access_key(UserName=user)["AccessKey"]
        return {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}

    def tick(self):
        """Runs a tick to its end, under the processor's role."""
        tick = {"messageId": "tick", "receiptHandle": "x", "body": '{"format":2,"kind":"tick"}'}
        answer = self.client("lambda").invoke(FunctionName="sika-processor", Payload=json.dumps({"Records": [tick]}))
        assert json.load(answer["Payload"]) == {"batchItemFailures": []}

    def listen_to_alarms(self):
        """Gives a function that returns all that has been published to the alarm topic since this call."""
        sns, sqs, heard = self.client("sns"), self.client("sqs"), []
        (topic,) = [each["TopicArn"] for each in sns.list_topics()["Topics"]]
        url = sqs.create_queue(QueueName="on-call")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        rule = {"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:SendMessage"}
        policy = {"Version": "2012-10-17", "Statement": [{**rule, "Resource": arn}]}
        sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn)

        def published():
            while messages := sqs.receive_message(QueueUrl=url, VisibilityTimeout=3600).get("Messages"):
                heard.extend(json.loads(message["Body"]) for message in messages)
            return heard

        return published

    def queue_url(self, name):
        return self.client("sqs").get_queue_url(QueueName=f"sika-{name}")["QueueUrl"]
