//! `sika show` and `sika refresh`.

use anyhow::{Context, Result, bail};
use sika_core::{
    Key, json,
    ledger::{Delivery, PaymentRecord, order::OrderRecord},
    plain,
};
use sika_engine::Engine;
use sika_providers::Credential;
use sika_settings::Role;
use sika_views::{
    as_json,
    calendar::Calendar,
    story::{self, Story, What},
};

use super::webhooks;
use crate::{
    commands::{Either, find_one, find_order, no_such_payment},
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct ShowArgs {
    #[command(flatten)]
    chosen: Either,
    /// Print the bodies of its webhooks, as the provider sent them
    #[arg(long, conflicts_with = "order")]
    raw: bool,
    /// Print it as JSON, with its events, history and concerns
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

#[derive(clap::Args)]
pub struct RefreshArgs {
    /// The transaction id
    id: String,
    /// Its source, if two share the id or Sika has no record of it
    #[arg(long)]
    source: Option<String>,
    /// Print the payment as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn show(project: &Project, args: ShowArgs) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Support).await?;

    if let Some(reference) = &args.chosen.order {
        let order = find_order(&engine, reference).await?;
        return if args.json {
            Ok(row!("{}", as_json::whole(&order, engine.store().pay_links().as_ref())?)?)
        } else {
            tell_order(&engine, &order, &calendar).await
        };
    }
    let record = args.chosen.payment(&engine).await?;
    if args.raw {
        return webhooks::print_raw(&engine, &calendar, &record, args.json).await;
    }
    if args.json {
        Ok(row!("{}", as_json::whole(&record, None)?)?)
    } else {
        tell_payment(&engine, &record, &calendar).await
    }
}

pub async fn refresh(project: &Project, args: RefreshArgs) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Processor).await?;
    let key = match (find_one(&engine, &args.id, args.source.as_deref()).await?, &args.source) {
        (Some(record), _) => record.key,
        (None, Some(name)) => {
            let source = engine.settings().source(name)?;
            source.key(source.provider.parse_id(&args.id)?)
        }
        (None, None) => return Err(no_such_payment(&args.id)),
    };
    let record = look_up(&engine, &key).await?;
    if args.json {
        return Ok(row!("{}", json::to_string(&record.payment()))?);
    }
    tell_payment(&engine, &record, &calendar).await
}

/// Asks the provider now, or says why that cannot be done.
pub async fn look_up(engine: &Engine, key: &Key) -> Result<PaymentRecord> {
    let source = engine.settings().source(key.source.as_str())?;
    if !source.has_api() && !source.needs.is_empty() {
        bail!("{} cannot be asked without {}", source.name, source.variable(Credential::ApiKey.suffix()));
    } else if !source.can_look_up(&key.transaction_id) {
        bail!("{} has no lookup for this payment", source.kind.name);
    }
    engine
        .lookups()
        .refresh(key)
        .await?
        .with_context(|| format!("neither Sika nor {} has a record of it", source.kind.name))
}

async fn tell_payment(engine: &Engine, record: &PaymentRecord, calendar: &Calendar) -> Result<()> {
    let release = record.withheld().map(|_| ("", "`sika redeliver ID --withheld` releases it".to_owned()));
    let orders = engine.leads().orders_for(record).await?;
    let leads = orders
        .iter()
        .map(|order| ("may be for", format!("{}, which waits for this amount", order.reference)));
    tell(
        &format!("Payment {}", record.key.transaction_id),
        record,
        release.into_iter().chain(leads),
        calendar,
    )
}

pub(super) async fn tell_order(engine: &Engine, order: &OrderRecord, calendar: &Calendar) -> Result<()> {
    let payments = order.shares.iter().map(|share| match order.left_out(share) {
        Some(why) => ("payment", format!("{share}; not counted, because {why}")),
        None => ("payment", share.to_string()),
    });
    let loose = engine.leads().payments_for(order).await?;
    let leads =
        loose.iter().map(|payment| ("may be for it", format!("{} is {}", payment.key, story::lead(payment))));
    let attempts = engine.attempts().of_order(&order.reference).await?;
    let attempts = attempts
        .iter()
        .rev()
        .map(|attempt| ("attempt", format!("{}: {}", attempt.id, story::attempt_standing(attempt))));
    let page = engine.store().pay_links().map(|links| ("pay page", links.url(order)));
    let more = page.into_iter().chain(attempts).chain(payments).chain(leads);
    tell(&format!("Order {}", order.reference), order, more, calendar)
}

fn tell(
    title: &str,
    record: &impl Story,
    more: impl IntoIterator<Item = (&'static str, String)>,
    calendar: &Calendar,
) -> Result<()> {
    row!("{title}")?;
    let concerns = record.concerns().map(|concern| {
        ("concern", format!("{} (since {})", record.explain(concern), calendar.clock(concern.since)))
    });
    for (label, value) in record.fields(calendar).into_iter().chain(more).chain(concerns) {
        row!("  {label:<13} {value}")?;
    }
    row!("\nWhat happened ({})", calendar.name())?;
    for moment in story::timeline(record) {
        let (kind, text) = match moment.what {
            What::Noted(note) => (
                note.kind.to_string(),
                plain::without_number(&note.to_string()) + &story::repeats(note, calendar),
            ),
            What::Announced(event) => {
                let why = record.why_withheld().filter(|_| event.delivery == Delivery::Withheld);
                let ending = why.map(|why| format!(": withheld, because {why}")).unwrap_or_default();
                ("event".into(), format!("{} {} {}{ending}", event.sequence, event.kind, event.id))
            }
        };
        row!("  {}  {kind:<12}  {text}", calendar.clock(moment.at))?;
    }
    for line in story::afterwords(record, calendar) {
        row!("  {line}")?;
    }
    Ok(())
}
