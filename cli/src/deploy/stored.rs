//! What a deploy keeps in SSM, outside the stack: the settings, and the name of a table that was taken over.

use anyhow::{Result, ensure};
use aws_sdk_ssm::{
    Client,
    types::{ParameterTier, ParameterType},
};
use sika_aws::settings::{parameter_name, read_parameter, settings_name};
use sika_settings::{Role, Saved, Settings};

use crate::system::target::{WRITING_ORDER, deployed_settings, read_as_one};

/// The most that an SSM parameter holds.
const MAX_PARAMETER_BYTES: usize = 8192;

/// When the settings are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    BeforeTheCode,
    AfterTheCode,
}

impl Turn {
    /// Old code exits on a setting that it does not know. So the settings come last, and a deploy that fails leaves
    /// them alone, unless the new code could not start on those that are `saved`.
    ///
    /// Those of an earlier format count as none. The new ones then have names that the old code never reads.
    pub fn given(saved: Option<&Saved>) -> Self {
        match saved.filter(|saved| saved.history.is_some()) {
            Some(saved) if Settings::from_saved(saved.clone(), Role::Operator).is_ok() => Self::AfterTheCode,
            _ => Self::BeforeTheCode,
        }
    }
}

/// The settings that `stack` has run under. Format 1 kept them under other names, which only a deploy reads.
pub async fn read_settings(ssm: &Client, stack: &str) -> Result<Option<Saved>> {
    if let Some(saved) = deployed_settings(ssm, stack).await? {
        return Ok(Some(saved));
    }
    read_as_one(ssm, &Role::IN_EVERY_STACK.map(|role| parameter_name(stack, role.name()))).await
}

/// The text of each parameter. Refuses settings that do not fit.
pub fn values(settings: &Settings) -> Result<Vec<(Role, String)>> {
    let value_of = |role: Role| {
        let value = settings.to_parameter(role)?;
        ensure!(
            value.len() <= MAX_PARAMETER_BYTES,
            "the {} function's settings take {} bytes, over SSM's 8 KB; split the sources over two stacks",
            role.name(),
            value.len()
        );
        Ok((role, value))
    };
    WRITING_ORDER.into_iter().map(value_of).collect()
}

pub async fn write_settings(ssm: &Client, stack: &str, settings: &Settings) -> Result<()> {
    for (role, value) in values(settings)? {
        let has_secrets = Role::FUNCTIONS.contains(&role);
        let kind = if has_secrets { ParameterType::SecureString } else { ParameterType::String };
        put(ssm, &settings_name(stack, role), value, kind).await?;
    }
    Ok(())
}

/// It outlives the stack, so that the next one does not go back to the table that a restored one replaced.
pub async fn remember_table(ssm: &Client, stack: &str, table: &str) -> Result<()> {
    put(ssm, &parameter_name(stack, "table"), table.to_owned(), ParameterType::String).await
}

pub async fn remembered_table(ssm: &Client, stack: &str) -> Result<Option<String>> {
    Ok(read_parameter(ssm, &parameter_name(stack, "table")).await?)
}

async fn put(ssm: &Client, name: &str, value: String, kind: ParameterType) -> Result<()> {
    let put = ssm.put_parameter().name(name).value(value).r#type(kind).overwrite(true);
    let written = put.tier(ParameterTier::IntelligentTiering).send().await;
    written.map_err(|error| sika_aws::Error::during(&format!("writing {name}"), &error))?;
    Ok(())
}
