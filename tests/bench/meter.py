"""Counts the calls that the real binaries make, in the units that AWS bills."""

import json
from base64 import b64decode
from collections import Counter
from math import ceil

FREE_OF_UNITS = {"GetParameter", "GetQueueAttributes"}
FIRSTS = b"#firsts/"
# Whether a function reads these depends on the time since it last did, so they are kept out of the calls.
CACHED = {b"#erased/latest": "looks for an erasure", FIRSTS: "looks at the firsts"}


def size(item):
    def of(value):
        if "N" in value:
            return len(value["N"]) // 2 + 2
        return len(value["S"].encode() if "S" in value else b64decode(value["B"]))

    return sum(len(name) + of(value) for name, value in (item or {}).items())


class Meter:
    """A proxy in front of the local AWS."""

    def __init__(self, aws):
        self.aws, self.counts = aws, Counter()
        self.last_message = self.last_logged = None
        table = aws.call("dynamodb", "DescribeTable", TableName="payments")["Table"]
        self.indexes = [
            ([key["AttributeName"] for key in index["KeySchema"]], index["Projection"].get("NonKeyAttributes", []))
            for index in table["GlobalSecondaryIndexes"]
        ]

    def answer(self, method, path, headers, body):
        service, action = headers["X-Amz-Target"].split(".")
        call, old = json.loads(body), None
        if action == "PutItem":
            old = self.item({name: call["Item"][name] for name in ("transactionId", "source")})
        status, reply = self.aws.relay(headers["X-Amz-Target"], body)
        for item, name in CACHED.items():
            if action in ("GetItem", "BatchGetItem") and item in body:
                self.counts.update({name: 1, "read units": 1})
                return status, reply
        if action == "PutItem" and FIRSTS in body:
            return status, reply  # It is written at most three times in a ledger's life.
        self.counts[{"AmazonSQS": "sqs calls", "AmazonSSM": "ssm calls"}.get(service, "dynamodb calls")] += 1
        match action:
            case "SendMessage":
                self.counts["messages"] += 1
                self.last_message = json.loads(call["MessageBody"])
            case "PutItem":
                # A failed condition is billed too.
                units = ceil(max(size(old), size(call["Item"])) / 1024)
                units += self.index_writes(old or {}, call["Item"]) if status == 200 else 0
                self.counts["write units"] += units
                if call["Item"]["transactionId"]["S"].startswith("#webhook/"):
                    self.counts.update({"log writes": 1, "log write units": units})
                    self.last_logged = call["Item"]
                else:
                    self.counts["writes"] += 1
            case "GetItem":
                self.counts["reads"] += 1
                units = max(1, ceil(size(json.loads(reply).get("Item")) / 4096))
                self.counts["read units"] += units if call.get("ConsistentRead") else units / 2
            case "BatchGetItem":
                # A key that has no item is billed too.
                wanted, found = call["RequestItems"]["payments"], json.loads(reply)["Responses"].get("payments", [])
                self.counts["reads"] += len(wanted["Keys"])
                units = sum(ceil(size(item) / 4096) for item in found) + len(wanted["Keys"]) - len(found)
                self.counts["read units"] += units if wanted.get("ConsistentRead") else units / 2
            case "Query":
                self.counts["reads"] += 1
                units = max(1, ceil(sum(map(size, json.loads(reply)["Items"])) / 4096))
                self.counts["read units"] += units if call.get("ConsistentRead") else units / 2
            case _:
                assert action in FREE_OF_UNITS, f"{action} is not metered"
        return status, reply

    def item(self, key):
        return self.aws.call("dynamodb", "GetItem", TableName="payments", Key=key).get("Item")

    def index_writes(self, old, new):
        """An entry that moves is a delete and a put."""
        units = 0
        for keys, projected in self.indexes:
            was, now = (all(key in item for key in keys) and [item[key] for key in keys] for item in (old, new))
            units += bool(was) + bool(now) if was != now else bool(now) and any(old[a] != new[a] for a in projected)
        return units

    def stored_bytes(self, item):
        """The item and its index entries, each with DynamoDB's 100 bytes of overhead."""
        entries = [keys + projected for keys, projected in self.indexes if all(key in item for key in keys)]
        narrow = [
            {name: item[name] for name in [*names, "transactionId", "source"] if name in item} for names in entries
        ]
        return size(item) + 100, sum(size(entry) + 100 for entry in narrow)

    def take(self):
        counts, self.counts = self.counts, Counter()
        return counts
