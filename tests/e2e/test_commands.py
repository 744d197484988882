"""What all the commands have in common: which system they work on, and how they end."""

import re
import subprocess

import pytest

from harness.processes import until


def test_a_second_settings_file_gets_secrets_of_its_own_that_git_ignores(project):
    subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
    first = (project.folder / ".env").read_text()
    project.sika("init", "--config", "sika.live.toml", "--provider", "generic")
    assert 'env_file = "sika.live.env"' in (project.folder / "sika.live.toml").read_text()
    assert subprocess.run(["git", "check-ignore", "-q", "sika.live.env"], cwd=project.folder).returncode == 0
    assert (project.folder / ".env").read_text() == first

    project.dev("--config", "sika.live.toml")
    own = re.search("SIKA_READ_KEYS=(.*)", (project.folder / "sika.live.env").read_text())[1]
    assert [project.api("GET", key=key)[0] for key in (own, "read-key-for-tests-only")] == [200, 401]


def test_env_file_names_the_secrets_and_must_exist(project):
    (project.folder / ".env").rename(project.folder / "secrets")
    assert "gone does not exist" in project.run("dev", "--env-file", "gone", status=2).stderr
    project.set('env_file = "gone"')
    assert "gone does not exist" in project.run("dev", status=2).stderr
    project.dev("--env-file", "secrets")
    assert project.post_rabbit(1) == 200


def test_init_names_every_secret_that_is_still_empty(project):
    said = project.sika("init", "--config", "new/sika.toml", "--provider", "mtn-momo,flutterwave")
    assert re.findall(r"(SIKA_\w+) is missing", said) == [
        "SIKA_FLUTTERWAVE_API_KEY",
        "SIKA_MOMO_API_KEY",
        "SIKA_MOMO_API_USER",
        "SIKA_MOMO_SUBSCRIPTION_KEY",
    ]


@pytest.mark.parametrize("mode", ["live", "test"])
def test_a_command_refuses_the_ledger_of_another_settings_file(project, mode):
    text = (project.folder / "sika.toml").read_text()
    (project.folder / "other.toml").write_text(text.replace('"test"', f'"{mode}"'))
    project.dev()
    for command in [["export", "--date", "today"], ["list"], ["redeliver", "--all"], ["forget", "a@b.c"], ["console"]]:
        done = project.run(*command, "--config", "other.toml", status=2)
        assert (done.stdout, "uses" in done.stderr, "not other.toml" in done.stderr) == ("", True, True)
    assert "gone.toml does not exist" in project.run("list", "--config", "gone.toml", status=2).stderr
    project.sika("list", "--config", "./sika.toml")
    (project.folder / "sika.toml").write_text(text.replace('"test"', '"live"'))
    assert "sika.toml is in live mode, but the running" in project.run("list", status=2).stderr


def test_no_command_panics_or_stops_halfway_when_nobody_reads(project, inbox):
    def unread(*command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([project.binary, *command], cwd=project.folder, env=project.env, **pipes) as sika:
            sika.stdout.close()
            assert (sika.stderr.read(), sika.wait()) == (b"", 0), command

    project.dev()
    project.register("generic", "g-1", "order-1", amount="500", currency="GHS")
    project.send("generic", "--id", "g-1")
    until(lambda: "delivered" in project.sika("list") and project.sika("webhooks"))
    for command in [["list"], ["show", "g-1"], ["webhooks"], ["export", "--date", "today"], ["redrive"], ["--help"]]:
        unread(*command)
    unread("completions", "bash")
    unread("dismiss", "g-1")
    unread("redeliver", "g-1")
    until(lambda: len(inbox.deliveries) == 2)
    assert project.payments("--attention") == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('timezone = "Nairobi"', 'timezone: "Nairobi" is not known'),
        ('webhook_log_days = "30"', "webhook_log_days: must be a whole number"),
        ("env_file = 7", "env_file: must be a file's name"),
        ("retention = 90", "retention: there is no such setting"),
    ],
)
def test_a_wrong_setting_is_put_in_the_user_s_words(project, line, words):
    project.set(line)
    assert words in project.run("dev", status=2).stderr


def test_a_wrong_word_and_a_file_that_cannot_be_read_are_too(project):
    assert '"done" is not known; use pending, failed' in project.run("list", "--status", "done", status=2).stderr
    assert project.run("dev", "--config", ".", status=2).stderr == "sika: reading .: Is a directory\n"
    assert "--limit <N>': write a whole number" in project.run("list", "--limit", "ten", status=2).stderr
    unreached = project.run("list", "--stack", "sika", status=2).stderr
    assert unreached == "sika: reading /sika/sika/resources from SSM: Connection refused\n"


def test_send_carries_out_each_option_or_refuses_it(project, inbox):
    project.simulate()
    project.dev()
    for options in [["paystack"], ["paystack", "--id", "other"], ["rabbit"], ["momo", "--simulated"]]:
        reference = "-".join(options)
        project.send(*options, "--reference", reference)
        until(lambda reference=reference: project.payments("--reference", reference, "--status", "approved"))
    for options, words in [
        (["momo", "--simulated", "--outcome", "refunded"], "sika record-refund"),
        (["momo", "--simulated", "--outcome", "reversed"], "has no reversals"),
        (["rabbit", "--outcome", "refunded"], "has no refunds"),
        (["stripe", "--outcome", "corrected"], "has no corrections"),
        (["stripe", "--refund", "5"], "--refund needs --outcome refunded"),
        (["stripe", "--dispute", "5"], "--dispute needs"),
        (["generic", "--phone", "+233240000002"], "no number"),
        (["stripe", "--copies", "0"], "does nothing"),
        (["stripe", "--file", ".env", "--id", "pi_1"], "id is in the body"),
    ]:
        assert words in project.run("send", *options, status=2).stderr, options
    assert len(project.payments()) == 4


def test_dev_prints_one_readable_line_for_each_webhook_lookup_and_delivery(project, inbox):
    project.simulate()
    dev = project.dev()
    name = "momo/" + project.send("momo", "--simulated").split()[1]
    dev.wait_for("event delivered").wait_for("webhook recorded")
    assert project.post("stripe", b"{}", {}) == 401
    lines = [" ".join(line.split()[1:]) for line in dev.output().splitlines() if re.match(r"\d\d:\d\d:\d\d ", line)]
    for line in [
        f"lookup answered {name} approved",
        f"event delivered {name} payment.approved",
        "! webhook refused stripe the stripe-signature header is missing",
    ]:
        assert lines.count(line) == 1, lines
    assert '{"' not in dev.output()
