"""The table's items, whose records are deflated."""

import zlib
from base64 import b64decode, b64encode

from harness.processes import ROOT

DICTIONARY = (ROOT / "shared/core/src/ledger/record/packed.dictionary").read_bytes()


def record_text(item):
    """Takes an item as DynamoDB's JSON has it, or as boto3 gives it."""
    if "S" in item["record"]:
        return item["record"]["S"]
    packed = item["record"]["B"]
    return (
        zlib.decompressobj(-15, DICTIONARY)
        .decompress(b64decode(packed) if isinstance(packed, str) else packed)
        .decode()
    )


def unpacked(item):
    return {**item, "record": {"S": record_text(item)}} if "record" in item else item


def with_record(item, text):
    deflate = zlib.compressobj(wbits=-15, zdict=DICTIONARY)
    return {**item, "record": {"B": b64encode(deflate.compress(text.encode()) + deflate.flush()).decode()}}
