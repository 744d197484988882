//! How things stand before a deploy. Taking a survey changes nothing.

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use sika_core::ledger::Index;
use sika_runtime::DynamoStore;
use sika_settings::{Saved, Settings};

use super::{Args, stored};
use crate::{
    aws::{
        stack::Stack,
        table::{Lack, Table},
    },
    system::{
        deployment::Deployment,
        history::{ANOTHER_STACK, Ledger, Past},
    },
};

/// Where the table that the stack is to use comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The stack will create it.
    New,
    /// The stack uses it already.
    InUse,
    /// An earlier stack left it, or it was restored.
    TakenOver,
}

pub struct Survey {
    /// The stack, if it is up.
    pub stack: Option<Stack>,
    /// What a failed first deploy left.
    pub wreck: Option<Stack>,
    pub deployment: Option<Deployment>,
    pub table: Table,
    pub origin: Origin,
    pub lacks: Vec<Lack>,
    /// The settings that the table has run under.
    pub saved: Option<Saved>,
    past: Past,
}

impl Survey {
    /// Refuses `settings` that do not fit what it finds.
    pub async fn take(sdk: &SdkConfig, args: &Args, settings: &Settings) -> Result<Self> {
        let ssm = aws_sdk_ssm::Client::new(sdk);
        let (stack, wreck) = match Stack::read(sdk, &args.stack).await? {
            Some(stack) if stack.was_never_up() => (None, Some(stack)),
            stack => (stack, None),
        };
        let deployment = Deployment::read(&ssm, &args.stack).await?.filter(|_| wreck.is_none());
        let in_use = deployment.as_ref().map(|deployment| deployment.resources.table.as_str());
        let table = match args.table.as_deref().or(in_use) {
            Some(name) => Table::new(sdk, name),
            None => last_table(sdk, &args.stack).await?,
        };
        let (origin, lacks) = match table.inspect().await? {
            Some(lacks) if in_use == Some(table.name.as_str()) => (Origin::InUse, lacks),
            Some(lacks) => (Origin::TakenOver, lacks),
            None if args.table.is_some() => bail!("--table: this region has no table named {}", table.name),
            None if in_use.is_some() => {
                bail!(
                    "the stack's table {} is gone; restore it, and name the result with --table",
                    table.name
                )
            }
            None => (Origin::New, Vec::new()),
        };
        let store = DynamoStore::new(sdk, &table.name);
        let ledger = match origin {
            _ if !can_list_payments(&lacks) => Ledger::New,
            Origin::New => Ledger::New,
            Origin::InUse => Ledger::InUse(store),
            Origin::TakenOver => Ledger::TakenOver(store),
        };
        // With no table, the settings of an earlier try have recorded nothing, and bind neither the mode nor a start.
        let saved = match origin {
            Origin::New => None,
            _ => stored::read_settings(&ssm, &args.stack).await?,
        };
        let past = Past::recall(ledger, saved.clone(), settings, ANOTHER_STACK).await?;
        let survey = Self { stack, wreck, deployment, table, origin, lacks, saved, past };
        stored::values(&survey.admit(settings)?)?;
        Ok(survey)
    }

    /// `settings` with the ledger's history, in which a source that is new starts now.
    pub fn admit(&self, settings: &Settings) -> Result<Settings> {
        self.past.admit(settings)
    }

    /// Whether the payments could be listed, to see which sources they came from.
    pub fn has_seen_payments(&self) -> bool {
        can_list_payments(&self.lacks)
    }

    /// Whether CloudFormation has no say in the table.
    pub fn table_is_outside(&self) -> bool {
        let was_outside =
            self.stack.as_ref().is_some_and(|stack| stack.parameters.get("ExistingTable") == "true");
        was_outside || self.origin == Origin::TakenOver
    }

    /// Whether another version of Sika is running.
    pub fn is_upgrade(&self) -> bool {
        self.stack.as_ref().is_some_and(|stack| !stack.has_this_version())
    }
}

fn can_list_payments(lacks: &[Lack]) -> bool {
    !lacks.contains(&Lack::Index(Index::Created))
}

pub fn usual_table(stack: &str) -> String {
    format!("{stack}-payments")
}

/// The table that an earlier stack of this name would have left.
async fn last_table(sdk: &SdkConfig, stack: &str) -> Result<Table> {
    if let Some(name) = stored::remembered_table(&aws_sdk_ssm::Client::new(sdk), stack).await? {
        let table = Table::new(sdk, &name);
        if table.exists().await? {
            return Ok(table);
        }
    }
    Ok(Table::new(sdk, &usual_table(stack)))
}
