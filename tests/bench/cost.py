"""The monthly bill that follows from what the traffic uses."""

from collections import Counter

from bench import usage
from bench.rig import RESOURCES
from harness.project import Project

# US dollars in us-east-1, with no free tier.
PRICES = {
    "write units": 0.625e-6,
    "read units": 0.125e-6,
    "sqs requests": 0.40e-6,
    "invocations": 0.20e-6,
    "gb seconds": 0.0000166667,
    "gateway requests": 1.00e-6,
    "log bytes": (0.50 + 0.03) / 2**30,
    "table bytes": (0.25 + 0.20) / 2**30,
    "index bytes": 0.25 / 2**30,
    "decrypts": 0.03e-4,
    "alarms": 0.10,
    "metrics": 0.30,
}
GROUPS = {
    "DynamoDB requests": ["write units", "read units"],
    "DynamoDB storage and backup": ["table bytes", "index bytes"],
    "SQS": ["sqs requests"],
    "Lambda": ["invocations", "gb seconds"],
    "HTTP API": ["gateway requests"],
    "Logs": ["log bytes"],
    "KMS": ["decrypts"],
    "Alarms and metrics": ["alarms", "metrics"],
}
IDLE_POLLERS, COLD_STARTS_A_DAY, MINUTES = 5, 1000, 30 * 24 * 60
VOLUMES = (40, 2000, 200_000)
WITH_ORDERS = "With an order and a logged webhook each"
COUNTED = ["invocations", "sqs requests", "write units", "read units", "bytes"]


def times(counts, factor):
    return Counter({name: count * factor for name, count in counts.items()})


def price(used, names=PRICES):
    return sum(used[name] * PRICES[name] for name in names)


def standing(tick, daily):
    """What a month uses besides its payments."""
    used = times(tick, MINUTES)
    used["sqs requests"] += 2 * IDLE_POLLERS * MINUTES * 3
    # Settings are decrypted at each cold start. The tick keeps one processor warm.
    used["decrypts"] = min(daily * 3, COLD_STARTS_A_DAY) * 30
    used["alarms"] = sum(resource["Type"] == "AWS::CloudWatch::Alarm" for resource in RESOURCES.values())
    used["metrics"] = 1
    return used


def measure(project, traffic):
    """Each kind of traffic has a ledger of its own."""
    folder = project.folder / traffic.__name__
    folder.mkdir()
    with Project(folder, project.profile) as own:
        return traffic(own)


def monthly_bill(project):
    tick, payment, entry = measure(project, usage.registered_payment)
    abandoned, registered = measure(project, usage.abandoned_checkouts)
    others = {
        "order": measure(project, usage.order),
        "abandoned checkout": abandoned,
        "registered, abandoned checkout": registered,
    }
    for name, used in {"payment": payment, "logged webhook": entry, **others}.items():
        print(f"        One {name}:", ", ".join(f"{used[unit]:g} {unit}" for unit in COUNTED if used[unit]))

    bills = {}
    for daily in VOLUMES:
        used = standing(tick, daily) + times(payment, daily * 30)
        bill = bills[daily] = {group: price(used, names) for group, names in GROUPS.items()}
        bill["Payments"] = price(used)
        bill["The webhook log"] = price(entry) * daily * 30
        more = {name: price(used) * daily * 30 for name, used in others.items()}
        bill["Orders"] = more.pop("order")
        bill[WITH_ORDERS] = bill["Payments"] + bill["The webhook log"] + bill["Orders"]
        bill.update({f"The same, and one {name} each": bill[WITH_ORDERS] + cost for name, cost in more.items()})
    print(f"        {'USD a month, at so many a day':55}" + "".join(f"{daily:>10,}" for daily in bills))
    for line in bills[40]:
        print(f"        {line:55}" + "".join(f"{bill[line]:10.2f}" for bill in bills.values()))

    for figure, units, most in [
        (f"a registered payment with {usage.POLLS} polls and its logged webhook", (payment + entry)["write units"], 45),
        ("an order", others["order"]["write units"], 16),
        ("an abandoned checkout", abandoned["write units"], 20),
        ("a registered, abandoned checkout", registered["write units"], 25),
    ]:
        yield f"Write units for {figure}", units, f"at most {most}", 0 < units <= most
    for daily, line, most in [
        (200_000, WITH_ORDERS, 500),
        (200_000, "The same, and one registered, abandoned checkout each", 780),
        (40, WITH_ORDERS, 1.82),
    ]:
        total = bills[daily][line]
        yield (
            f"Monthly bill at {daily:,} a day ({line.lower()})",
            f"{total:.2f} USD",
            f"at most {most:.2f} USD",
            total <= most,
        )
