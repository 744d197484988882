//! `sika export`.

use std::io::{self, Write};

use anyhow::Result;
use sika_engine::operator::books;
use sika_settings::Role;
use sika_views::sheet::{self, Rows, Scope};

use crate::{
    commands::{Period, report_unreadable, source_named},
    project::Project,
    system::target::{self, Target},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: Period,
    /// Only this source
    #[arg(long)]
    source: Option<String>,
    /// One row for each source and currency, in place of one for each movement
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    target: target::Args,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let Target { engine, calendar, .. } = args.target.connect_as(project, Role::Support).await?;
    let window = args.period.closed_window(&calendar)?;
    let scope = Scope { window, source: source_named(&engine, args.source.as_deref())? };
    if args.summary {
        io::stdout().write_all(&sheet::summary(&engine, &scope).await?)?;
    } else {
        let mut rows = Rows::new(&engine, &calendar, &scope);
        while let Some(piece) = rows.next().await? {
            io::stdout().write_all(&piece)?;
        }
    }
    for key in
        books::without_amount(engine.store(), window).await?.iter().filter(|key| scope.has(&key.source))
    {
        aside!("Left out: the payment {key} is approved, but its amount is not known.");
    }
    report_unreadable(&engine)
}
