//! What a table must have. CloudFormation sees to that only for one that it created.

use std::{fmt, time::Duration};

use anyhow::{Result, ensure};
use aws_config::SdkConfig;
use aws_sdk_dynamodb::{
    Client,
    types::{
        AttributeDefinition, CreateGlobalSecondaryIndexAction, GlobalSecondaryIndexUpdate, IndexStatus,
        KeySchemaElement, KeyType, PointInTimeRecoverySpecification, PointInTimeRecoveryStatus, Projection,
        ProjectionType, ScalarAttributeType, TableDescription, TableStatus, TimeToLiveSpecification,
        TimeToLiveStatus,
    },
};
use sika_aws::Error;
use sika_core::ledger::Index;
use sika_runtime::item::{self, EXPIRES_AT, SOURCE, STATUS, TRANSACTION_ID};

/// Something that a table lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    DeletionProtection,
    Backups,
    Expiry,
    /// It is missing, or still being built.
    Index(Index),
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DeletionProtection => f.write_str("deletion protection"),
            Self::Backups => f.write_str("point-in-time recovery"),
            Self::Expiry => write!(f, "expiry by {EXPIRES_AT}"),
            Self::Index(index) => write!(f, "the index {}", item::names(*index).index),
        }
    }
}

/// A table that may or may not exist.
pub struct Table {
    client: Client,
    pub name: String,
}

impl Table {
    pub fn new(sdk: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(sdk), name: name.to_owned() }
    }

    fn failed(&self, error: impl std::error::Error) -> Error {
        Error::during(&format!("the table {}", self.name), &error)
    }

    async fn describe(&self) -> Result<Option<TableDescription>> {
        match self.client.describe_table().table_name(&self.name).send().await {
            Ok(output) => Ok(output.table),
            Err(error) if error.as_service_error().is_some_and(|e| e.is_resource_not_found_exception()) => {
                Ok(None)
            }
            Err(error) => Err(self.failed(error).into()),
        }
    }

    pub async fn exists(&self) -> Result<bool> {
        Ok(self.describe().await?.is_some())
    }

    /// What it lacks, or `None` if it does not exist. A table that cannot become a ledger is refused.
    pub async fn inspect(&self) -> Result<Option<Vec<Lack>>> {
        let Some(table) = self.describe().await? else { return Ok(None) };
        let name = &self.name;
        ensure!(
            matches!(table.table_status, Some(TableStatus::Active | TableStatus::Updating)),
            "the table {name} is not active; if it is being restored, wait until that has ended"
        );
        let is_text = |key: &str| {
            let mut attributes = table.attribute_definitions().iter();
            attributes
                .any(|found| found.attribute_name == key && found.attribute_type == ScalarAttributeType::S)
        };
        ensure!(
            table.key_schema() == keys(TRANSACTION_ID, SOURCE)? && is_text(TRANSACTION_ID) && is_text(SOURCE),
            "the table {name} is not a ledger of Sika's: its keys are not the strings {TRANSACTION_ID} and {SOURCE}"
        );
        let mut lacks = Vec::new();
        lacks.extend((table.deletion_protection_enabled != Some(true)).then_some(Lack::DeletionProtection));
        lacks.extend((!self.has_backups().await?).then_some(Lack::Backups));
        lacks.extend((!self.has_expiry().await?).then_some(Lack::Expiry));
        for index in Index::ALL {
            if self.index_state(&table, index)? != IndexState::Ready {
                lacks.push(Lack::Index(index));
            }
        }
        Ok(Some(lacks))
    }

    fn index_state(&self, table: &TableDescription, index: Index) -> Result<IndexState> {
        let names = item::names(index);
        let found =
            table.global_secondary_indexes().iter().find(|found| found.index_name() == Some(names.index));
        let Some(found) = found else { return Ok(IndexState::Missing) };
        ensure!(
            found.key_schema() == keys(names.partition, names.sort)?,
            "the index {} of the table {} has other keys than Sika's; delete it, and a deploy builds it again",
            names.index,
            self.name
        );
        let is_busy = matches!(found.index_status, Some(IndexStatus::Creating | IndexStatus::Deleting));
        Ok(if is_busy { IndexState::Busy } else { IndexState::Ready })
    }

    async fn has_backups(&self) -> Result<bool> {
        let backups = self.client.describe_continuous_backups().table_name(&self.name).send().await;
        let backups = backups.map_err(|error| self.failed(error))?.continuous_backups_description;
        let status =
            backups.and_then(|all| all.point_in_time_recovery_description?.point_in_time_recovery_status);
        Ok(status == Some(PointInTimeRecoveryStatus::Enabled))
    }

    async fn has_expiry(&self) -> Result<bool> {
        let expiry = self.client.describe_time_to_live().table_name(&self.name).send().await;
        let expiry = expiry.map_err(|error| self.failed(error))?.time_to_live_description;
        let Some(expiry) = expiry.filter(|expiry| {
            matches!(expiry.time_to_live_status, Some(TimeToLiveStatus::Enabled | TimeToLiveStatus::Enabling))
        }) else {
            return Ok(false);
        };
        ensure!(
            expiry.attribute_name() == Some(EXPIRES_AT),
            "the table {} deletes items by another attribute than {EXPIRES_AT}; turn its TTL off",
            self.name
        );
        Ok(true)
    }

    /// Gives it all that it lacks.
    pub async fn complete(&self) -> Result<()> {
        for lack in self.inspect().await?.unwrap_or_default() {
            say!("Giving the table {} {lack}.", self.name);
            self.supply(lack).await?;
        }
        Ok(())
    }

    async fn supply(&self, lack: Lack) -> Result<()> {
        match lack {
            Lack::DeletionProtection => {
                let call =
                    self.client.update_table().table_name(&self.name).deletion_protection_enabled(true);
                call.send().await.map_err(|error| self.failed(error))?;
            }
            Lack::Backups => {
                let on = PointInTimeRecoverySpecification::builder()
                    .point_in_time_recovery_enabled(true)
                    .build()?;
                let call = self.client.update_continuous_backups().table_name(&self.name);
                call.point_in_time_recovery_specification(on)
                    .send()
                    .await
                    .map_err(|error| self.failed(error))?;
            }
            Lack::Expiry => {
                let on =
                    TimeToLiveSpecification::builder().attribute_name(EXPIRES_AT).enabled(true).build()?;
                let call = self.client.update_time_to_live().table_name(&self.name);
                call.time_to_live_specification(on).send().await.map_err(|error| self.failed(error))?;
            }
            Lack::Index(index) => self.build(index).await?,
        }
        Ok(())
    }

    /// DynamoDB builds one index at a time, so this waits until it is ready.
    async fn build(&self, index: Index) -> Result<()> {
        let mut was_asked_for = false;
        while let Some(table) = self.describe().await? {
            match self.index_state(&table, index)? {
                IndexState::Ready => break,
                IndexState::Missing if !was_asked_for && table.table_status == Some(TableStatus::Active) => {
                    self.ask_for(index).await?;
                    was_asked_for = true;
                }
                IndexState::Missing | IndexState::Busy => tokio::time::sleep(Duration::from_secs(2)).await,
            }
        }
        Ok(())
    }

    async fn ask_for(&self, index: Index) -> Result<()> {
        let names = item::names(index);
        let projection = match index {
            Index::Created => {
                Projection::builder().projection_type(ProjectionType::Include).non_key_attributes(STATUS)
            }
            _ => Projection::builder().projection_type(ProjectionType::KeysOnly),
        };
        let create = CreateGlobalSecondaryIndexAction::builder()
            .index_name(names.index)
            .set_key_schema(Some(keys(names.partition, names.sort)?.into()))
            .projection(projection.build())
            .build()?;
        let attribute =
            |name, kind| AttributeDefinition::builder().attribute_name(name).attribute_type(kind).build();
        self.client
            .update_table()
            .table_name(&self.name)
            .attribute_definitions(attribute(names.partition, ScalarAttributeType::S)?)
            .attribute_definitions(attribute(names.sort, ScalarAttributeType::N)?)
            .global_secondary_index_updates(GlobalSecondaryIndexUpdate::builder().create(create).build())
            .send()
            .await
            .map_err(|error| self.failed(error))?;
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
enum IndexState {
    Missing,
    Busy,
    Ready,
}

fn keys(partition: &str, sort: &str) -> Result<[KeySchemaElement; 2]> {
    let key = |name, kind| KeySchemaElement::builder().attribute_name(name).key_type(kind).build();
    Ok([key(partition, KeyType::Hash)?, key(sort, KeyType::Range)?])
}
