"""Orders that expire within a test's time."""

from datetime import UTC, datetime, timedelta

from harness.processes import until


def from_now(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def expire(project, reference):
    """Brings an open order's expiry forward to a second from now. On a busy machine that can pass before it is read."""

    def is_taken():
        status, answer = project.api("POST", f"/{reference}/reopen", {"expires_at": from_now(1)}, under="orders")
        assert status == 200 or "that time has passed" in answer["message"], answer
        return status == 200

    until(is_taken)
