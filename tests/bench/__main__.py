import sys
import tempfile
from pathlib import Path

from bench import attempts, cost, functions, ledger, load, matching, pay_page, turns, usage
from harness.project import Project

PARTS = {
    "cold": functions.cold,
    "warm": functions.warm,
    "calls": usage.calls,
    "scale": functions.scale,
    "load": load.acknowledgements,
    "orders": load.orders,
    "attempts": attempts.figures,
    "pay-page": pay_page.figures,
    "matching": matching.typed,
    "crowded": turns.crowded,
    "slow": turns.slow,
    "hanging": turns.hanging,
    "flooded": turns.flooded,
    "ledger": ledger.streaming,
    "cost": cost.monthly_bill,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no such part: {', '.join(unknown)}; the parts are {', '.join(PARTS)}")

missed = 0
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder), "release") as project:
        for figure, measured, target, is_met in PARTS[name](project):
            print(f"{'met   ' if is_met else 'MISSED'}  {figure}: {measured} (target: {target})", flush=True)
            missed += not is_met
print(f"{missed} target(s) missed")
sys.exit(bool(missed))
