//! `sika doctor`: each check says what it found and, if that is bad, what to do.

use std::time::Duration;

use anyhow::Result;
use sika_aws::sqs::SqsQueue;
use sika_core::{
    Mode,
    ledger::{Index, Kept, Partition, Record, order::OrderRecord},
    time::{MINUTE, Window},
    wire::Request,
};
use sika_engine::{
    Engine, Handled,
    attention::Attention,
    ports::{Limits, Range},
};
use sika_providers::{CallError, Credential, Source, UrlFit, WebhookSecret};
use sika_settings::Settings;
use sika_simulator::sample_id;

use super::{redrive, story};
use crate::{
    Findings,
    calendar::Calendar,
    dev::{self, Backend, DataDir},
    project::Project,
    target::{self, Target},
};

const SHORTEST_GOOD_SECRET: usize = 20;
/// For a callback URL that has no room for more.
const SHORTEST_GOOD_TOKEN: usize = 16;
const LATE: Duration = Duration::from_secs(3 * 60);

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn ok(&self, what: impl AsRef<str>) {
        say!("ok    {}", what.as_ref());
    }

    fn warn(&self, what: impl AsRef<str>, fix: impl AsRef<str>) {
        say!("warn  {}\n      Fix: {}", what.as_ref(), fix.as_ref());
    }

    fn fail(&mut self, what: impl AsRef<str>, fix: impl AsRef<str>) {
        self.failures += 1;
        say!("FAIL  {}\n      Fix: {}", what.as_ref(), fix.as_ref());
    }
}

pub async fn run(project: &Project, args: target::Args) -> Result<()> {
    let mut report = Report::default();
    let reload = if args.stack.is_some() { "run `sika deploy`" } else { "restart `sika dev`" };
    let running = args.connect(project).await;
    let local =
        (project.has_config() || (running.is_err() && args.stack.is_none())).then(|| project.settings());
    match &local {
        Some(Ok(_)) => report.ok("the settings file and its secrets are valid"),
        Some(Err(error)) if args.stack.is_some() => {
            report.warn(format!("{error:#}"), "correct it before the next deploy")
        }
        Some(Err(error)) => report.fail(format!("{error:#}"), format!("correct it, then {reload}")),
        None => {}
    }
    match (running, local.and_then(Result::ok)) {
        (Ok(target), local) => {
            let in_force = target.engine.settings();
            if local.is_some_and(|local| {
                local.config != in_force.config || local.variables() != in_force.variables()
            }) {
                report.warn(
                    "the settings in force differ from the files here, and are the ones checked below",
                    reload,
                );
            }
            check_outside(&mut report, &target.engine).await;
            check_callback_urls(&mut report, in_force, &target.deployment.url);
            check_queues(&mut report, &target).await?;
            check_ledger(&mut report, &target.engine).await?;
        }
        (Err(error), Some(settings)) if args.stack.is_none() => {
            report.warn("the backlog was not checked", format!("{error:#}"));
            // Calls to a provider go through a budget, which needs a table to live in.
            let scratch = tempfile::tempdir()?;
            let backend = Backend::start(DataDir::lock(scratch.path())?, &settings, String::new()).await?;
            check_outside(&mut report, &Target::read(backend.sdk.clone(), dev::STACK).await?.engine).await;
        }
        (Err(error), _) => report.fail("the system could not be reached", format!("{error:#}")),
    }
    if report.failures == 0 { Ok(()) } else { Err(Findings.into()) }
}

async fn check_outside(report: &mut Report, engine: &Engine) {
    let settings = engine.settings();
    check_secrets(report, settings);
    for source in settings.sources.values() {
        check_source(report, engine, source).await;
    }
    let Some(url) = settings.destination() else {
        return report.warn(
            "deliver = false: payments are recorded, and their events are withheld",
            "remove that line when the shop is ready",
        );
    };
    // A GET, because anything posted there could be taken for an event.
    let limits = Limits { timeout: settings.delivery_timeout(), body: sika_engine::ports::Body::Start(0), proxy: None };
    let shop = url.origin().ascii_serialization();
    match engine.ports().http.send(Request::get(url.clone()), limits).await.map(|response| response.status) {
        Ok(status @ 300..400) => {
            report.warn(
                format!("{shop} redirects ({status}), and Sika follows no redirects"),
                "set destination.url to the final address",
            );
        }
        Ok(status @ 502..=504) => {
            report.fail(format!("{shop} answers {status}"), "start the application behind that server")
        }
        Ok(_) => report.ok(format!("the destination {shop} answers")),
        Err(error) => report.fail(
            format!("the destination {shop} is out of reach: {error}"),
            "start the shop, or correct destination.url",
        ),
    }
}

fn check_secrets(report: &Report, settings: &Settings) {
    if settings.read_keys.is_empty() && settings.write_keys.is_empty() {
        report.warn(
            "the status API refuses every call",
            "set SIKA_WRITE_KEYS to register payments and have their amounts checked",
        );
    }
    let guards = settings
        .variables()
        .0
        .iter()
        .filter(|(name, _)| name.ends_with("_SECRET") || name.ends_with("_KEYS"));
    let is_short = |name: &str, list: &str| {
        let has_little_room = settings.sources.values().any(|source| {
            matches!(source.kind.webhook_secret, WebhookSecret::ShortThen(_))
                && source.variable("WEBHOOK_SECRET") == name
        });
        let shortest = if has_little_room { SHORTEST_GOOD_TOKEN } else { SHORTEST_GOOD_SECRET };
        list.split(',').any(|secret| (1..shortest).contains(&secret.trim().len()))
    };
    for (name, _) in guards.filter(|(name, list)| is_short(name, list)) {
        report.warn(
            format!("{name} is short enough to guess"),
            "use a long random one, such as from `openssl rand -hex 32`",
        );
    }
    if settings.config.mode == Mode::Test {
        report.ok("mode is test: live payments are ignored");
    }
}

async fn check_source(report: &mut Report, engine: &Engine, source: &Source) {
    let name = &source.name;
    if source.webhook_secrets.is_empty() {
        report.warn(
            format!("{name} is polled only"),
            format!("set {} to take its callbacks", source.variable("WEBHOOK_SECRET")),
        );
    }
    if source.needs.is_empty() {
        return report.ok(format!("{name} takes webhooks only"));
    }
    let Ok(unused_id) = sample_id(source, 0).parse() else { return };
    match engine.try_credentials(&source.key(unused_id)).await {
        Ok(()) => report.ok(format!("{name}: {} accepts the credentials", source.kind.name)),
        Err(CallError::Unsupported) => {
            let key = source.variable(Credential::ApiKey.suffix());
            report.warn(
                format!("{name} makes no lookups, so a lost webhook is a lost payment"),
                format!("set {key}"),
            );
        }
        Err(CallError::Refused(why)) => report.fail(format!("{name}: lookups are refused"), why),
        Err(error) => report.fail(
            format!("{name}: {error}"),
            format!("check sources.{name}.base_url and the provider's status page"),
        ),
    }
}

fn check_callback_urls(report: &mut Report, settings: &Settings, origin: &str) {
    for source in settings.sources.values() {
        let name = &source.name;
        match source.check_callback_url(origin) {
            UrlFit::Good => {}
            UrlFit::Tight(why) => {
                report.warn(format!("{name}: its callback URL will not suit every payment"), why)
            }
            UrlFit::Refused(why) => {
                report.fail(format!("{name}: the provider will not take its callback URL"), why)
            }
        }
    }
}

async fn check_queues(report: &mut Report, target: &Target) -> Result<()> {
    let (client, resources) = (aws_sdk_sqs::Client::new(&target.sdk), &target.deployment.resources);
    let depth = async |url: &String| SqsQueue { client: client.clone(), url: url.clone() }.depth().await;
    match depth(&resources.inbox_dead).await? + depth(&target.deployment.outbox_dead).await? {
        0 => report.ok("no dead letters"),
        count => report.fail(
            format!("{count} dead letter(s), kept for 14 days"),
            "`sika redrive --dry-run` gives the reasons; fix those, then `sika redrive`",
        ),
    }
    let waiting = depth(&resources.inbox).await?;
    // SQS tells a message's age only to whoever receives it, so a few are borrowed for a second.
    let sample = if waiting > 0 { redrive::receive(&client, &resources.inbox, 1).await? } else { Vec::new() };
    match sample.iter().map(|letter| target.engine.now().since(letter.sent_at)).max() {
        Some(age) if age > LATE + MINUTE * 15 || (age > LATE && waiting > sample.len()) => report.fail(
            format!("{waiting} message(s) wait in the inbox, some for {} minutes", age.as_secs() / 60),
            "read the processor's log; if it shows no errors, raise the ProcessorConcurrency parameter",
        ),
        _ => report.ok("the inbox is keeping up"),
    }
    Ok(())
}

async fn check_ledger(report: &mut Report, engine: &Engine) -> Result<()> {
    if engine.settings().destination().is_none() {
        report.ok("while deliver = false, no delivery is due: any event that is owed waits");
    }
    check_records::<Record>(report, engine, &PAYMENTS).await?;
    let any_order = Range { limit: 1, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
    if !engine.ports().orders.query(&any_order).await?.is_empty() {
        check_records::<OrderRecord>(report, engine, &ORDERS).await?;
    }
    for item in engine.unreadable() {
        report.fail(item, "if a later Sika wrote it, use that one; else restore it from a backup");
    }
    Ok(())
}

/// What the checks of one kind of record call things.
struct Words {
    /// The processor's work.
    work: &'static str,
    delivery: &'static str,
    /// How to deal with concerns.
    advice: &'static str,
}

const PAYMENTS: Words = Words {
    work: "lookup",
    delivery: "payment delivery",
    advice: "`sika list --attention` lists them, and `sika dismiss ID` closes one that you have dealt with",
};
const ORDERS: Words = Words {
    work: "order count",
    delivery: "order delivery",
    advice: "`sika orders --attention` lists them, and `sika dismiss --order REFERENCE` closes one that you have dealt with",
};

async fn check_records<T: Handled>(report: &mut Report, engine: &Engine, words: &Words) -> Result<()> {
    let needy = Attention::<T>::new(engine).all().await?;
    check_overdue::<T>(report, engine, words.work, Index::LookupDue.whole(), "processor").await?;
    if engine.settings().destination().is_some() {
        check_overdue::<T>(report, engine, words.delivery, Partition::waiting(), "dispatcher").await?;
        check_deliveries(report, &needy, words);
    }
    check_concerns(report, &needy, words);
    Ok(())
}

async fn check_overdue<T: Handled>(
    report: &mut Report,
    engine: &Engine,
    work: &str,
    partition: Partition,
    function: &str,
) -> Result<()> {
    let late = Window::between(None, Some(engine.now() - LATE));
    match T::records(engine.ports()).query(&Range { limit: 1, ..Range::of(partition, late) }).await?.first() {
        Some(entry) => report.fail(
            format!(
                "the {work} of {} is {} minutes overdue",
                entry.key,
                engine.now().since(entry.at).as_secs() / 60
            ),
            format!("read the {function}'s log, and check that the tick's schedule is enabled"),
        ),
        None => report.ok(format!("no {work} is overdue")),
    }
    Ok(())
}

fn check_deliveries<T: Kept>(report: &mut Report, needy: &[T], words: &Words) {
    let undelivered: Vec<_> = needy.iter().filter(|record| record.outbox().is_failing()).collect();
    match undelivered.first() {
        Some(record) => report.fail(
            format!(
                "the shop has not accepted {} {}(s), such as {}: {}",
                undelivered.len(),
                T::NOUN,
                record.key(),
                story::delivery_trouble(*record, &Calendar::UTC)
            ),
            "fix the shop, check that it has SIKA_DESTINATION_SECRET, then `sika redeliver --all`",
        ),
        None => report.ok(format!("no {} is failing", words.delivery)),
    }
}

fn check_concerns<T: Kept>(report: &Report, needy: &[T], words: &Words) {
    let concerns =
        || needy.iter().flat_map(|record| record.concerns().map(|concern| (record.key(), concern)));
    let Some((key, concern)) = concerns().next() else {
        return report.ok(format!("no {} has a concern", T::NOUN));
    };
    let count = needy.iter().filter(|record| record.concerns().next().is_some()).count();
    report.warn(
        format!(
            "{count} {}(s) have {} concern(s), such as {key}: {}",
            T::NOUN,
            concerns().count(),
            concern.detail
        ),
        words.advice,
    );
}
