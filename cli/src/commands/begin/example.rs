//! `sika example`: writes one of the example shops, so that trying Sika needs no copy of its source.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

const FOLDER: &str = "shop";

#[derive(clap::Args)]
pub struct Args {
    /// The shop's language
    language: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Python,
    Node,
    Php,
}

struct Shop {
    /// Each file's path in the shop, and its text.
    files: &'static [(&'static str, &'static str)],
    /// The commands that install and start it.
    start: &'static [&'static str],
}

macro_rules! files {
    ($language:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!("../../../../examples/", $language, "/", $path)))),+]
    };
}

impl Language {
    fn shop(self) -> Shop {
        match self {
            Self::Python => Shop {
                files: files!("python": "shop.py", "requirements.txt"),
                start: &[
                    "python3 -m venv shop/.venv",
                    "shop/.venv/bin/pip install --quiet -r shop/requirements.txt",
                    "shop/.venv/bin/python shop/shop.py serve",
                ],
            },
            Self::Node => Shop {
                files: files!("node": "shop.js", "package.json", "package-lock.json"),
                start: &["npm ci --prefix shop --omit=dev", "node shop/shop.js serve"],
            },
            Self::Php => Shop {
                files: files!("php": "shop.php", "order.php", "public/index.php"),
                start: &["php -S 127.0.0.1:8000 -t shop/public"],
            },
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let folder = Path::new(FOLDER);
    ensure!(
        !folder.exists(),
        "{FOLDER} exists already, and was left as it is; rename it, or use another folder"
    );
    let shop = args.language.shop();
    for (name, text) in shop.files {
        let path = folder.join(name);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("writing {}", path.display()))?;
    }
    say!("Wrote an example shop in {FOLDER}/. After `sika init`, start it with:");
    say!("  set -a; . ./.env; set +a");
    for command in shop.start {
        say!("  {command}");
    }
    Ok(())
}
