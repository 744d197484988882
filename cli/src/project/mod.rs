//! A user's files: `sika.toml`, its secrets file, and Sika's own source where it is needed.

pub mod env_file;
pub mod starter;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use sika_settings::{Config, Problems, Role, Settings, Variables};
use sika_views::calendar::Calendar;

/// Where the settings are.
#[derive(Clone)]
pub struct Project {
    pub config_path: PathBuf,
    /// The user named the file, so its absence is a mistake.
    pub is_named: bool,
    /// The secrets file that `--env-file` names.
    pub env_file: Option<PathBuf>,
}

/// A settings file.
struct File {
    config: Config,
    /// Its secrets file, from the settings file's folder. No function needs this, so it is not deployed.
    env_file: Option<String>,
}

impl Project {
    pub fn new(config_path: Option<PathBuf>, env_file: Option<PathBuf>) -> Self {
        Self {
            is_named: config_path.is_some(),
            config_path: config_path.unwrap_or_else(|| "sika.toml".into()),
            env_file,
        }
    }

    /// The path of `name` beside the settings file.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.config_path.with_file_name(name)
    }

    /// The data folder of `sika dev`.
    pub fn data_dir(&self, given: Option<&Path>) -> PathBuf {
        given.map_or_else(|| self.beside(".sika"), Path::to_owned)
    }

    pub fn has_config(&self) -> bool {
        self.is_named || self.config_path.exists()
    }

    fn read(&self) -> Result<File> {
        let path = self.config_path.display();
        let text = read_if_there(&self.config_path)?
            .ok_or_else(|| anyhow!("{path} does not exist; `sika init` writes one"))?;
        parse(&text).with_context(|| path.to_string())
    }

    pub fn config(&self) -> Result<Config> {
        Ok(self.read()?.config)
    }

    /// As much of the settings as is in order, with every secret, and a line for each problem.
    pub fn inspect(&self) -> Result<(Settings, Vec<String>)> {
        let File { config, env_file } = self.read()?;
        let named = self.env_file.clone().or(env_file.map(|name| self.beside(&name)));
        let variables = variables(named, self.beside(".env"))?;
        let (settings, Problems(mut problems)) = Settings::inspect(config, &variables, Role::Operator);
        problems.extend(settings.shared_keys());
        Ok((settings, problems))
    }

    /// The checked settings, with every secret.
    pub fn settings(&self) -> Result<Settings> {
        let (settings, problems) = self.inspect()?;
        ensure!(problems.is_empty(), "{}", problems.join("\n"));
        Ok(settings)
    }
}

fn parse(text: &str) -> Result<File> {
    let mut table: toml::Table = text.parse()?;
    let env_file = match table.remove("env_file") {
        Some(toml::Value::String(name)) => Some(name),
        Some(_) => bail!("env_file: must be a file's name in quotes"),
        None => None,
    };
    let config = Config::from_json(to_json(toml::Value::Table(table)))?;
    Calendar::of(&config)?;
    Ok(File { config, env_file })
}

pub fn parse_config(text: &str) -> Result<Config> {
    Ok(parse(text)?.config)
}

/// Settings are kept in SSM as JSON, so one reader serves both forms.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, to_json(value))).collect(),
        plain => serde_json::json!(plain),
    }
}

/// The secrets in the `named` file, which must exist, or else in the `usual` one. The environment overrides them.
pub fn variables(named: Option<PathBuf>, usual: PathBuf) -> Result<Variables> {
    if let Some(path) = &named {
        ensure!(path.exists(), "the secrets file {} does not exist", path.display());
    }
    let path = &named.unwrap_or(usual);
    let mut variables = env_file::parse(&read_if_there(path)?.unwrap_or_default())
        .with_context(|| path.display().to_string())?;
    let environment =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.extend(environment.filter(|(name, _)| name.starts_with("SIKA_")));
    Ok(Variables(variables))
}

pub fn read_if_there(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(anyhow!("{} is not UTF-8; save it as UTF-8", path.display()))
        }
        result => result.map(Some).with_context(|| format!("reading {}", path.display())),
    }
}

/// Replaces a file in one step, with one that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("writing {}", path.display()))
}

/// Sika's source: the checkout around the current folder, else the one this program was built from.
pub fn checkout() -> Result<PathBuf> {
    let (here, built_in) = (env::current_dir()?, Path::new(env!("CARGO_MANIFEST_DIR")));
    let found = here
        .ancestors()
        .chain(built_in.parent())
        .find(|dir| dir.join("functions/ingest/Cargo.toml").exists());
    found
        .map(Path::to_owned)
        .context("this needs Sika's source; run it inside a checkout, with --config naming your sika.toml")
}

/// Bytes from the operating system's generator.
pub fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(bytes)
}

/// A fresh secret that is safe in a URL.
pub fn random_token() -> Result<String> {
    Ok(hex::encode(random_bytes()?))
}
