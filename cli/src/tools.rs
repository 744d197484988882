//! The other programs that some commands run.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Result, ensure};
use tokio::process::Command;

/// How a program's file can end. Left to itself, Rust tries only `.exe` on Windows, where SAM is `sam.cmd`.
const ENDINGS: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };

fn find_in(path: &OsStr, program: &str, endings: &[&str]) -> Option<PathBuf> {
    env::split_paths(path)
        .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{program}{ending}"))))
        .find(|file| file.is_file())
        .and_then(|file| std::path::absolute(file).ok())
}

fn find(program: &str) -> Option<PathBuf> {
    find_in(&env::var_os("PATH")?, program, ENDINGS)
}

/// A program on `PATH`.
pub fn command(program: &str) -> Command {
    Command::new(find(program).unwrap_or_else(|| program.into()))
}

pub async fn need(program: &str, arguments: &[&str], remedy: &str) -> Result<()> {
    let status = command(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status().await;
    ensure!(
        status.is_ok_and(|status| status.success()),
        "`{program} {}` does not run; {remedy}",
        arguments.join(" ")
    );
    Ok(())
}

pub async fn need_cargo_lambda() -> Result<()> {
    need("cargo", &["lambda", "--version"], "install Cargo Lambda: pipx install cargo-lambda").await
}

/// `cargo lambda`, able to find the Zig that was installed with it.
pub fn cargo_lambda() -> Command {
    const PYTHON: &str = "CARGO_ZIGBUILD_PYTHON_PATH";
    let mut cargo = command("cargo");
    cargo.arg("lambda");
    let python = find("cargo-lambda").and_then(|program| python_beside(&program));
    if let Some(python) = python.filter(|_| env::var_os(PYTHON).is_none()) {
        cargo.env(PYTHON, python);
    }
    cargo
}

/// Zig comes as a Python module. pipx puts only a link to Cargo Lambda on `PATH`, and not the Python that has Zig.
fn python_beside(program: &Path) -> Option<PathBuf> {
    let folder = program.canonicalize().ok()?.parent()?.to_owned();
    find_in(folder.as_os_str(), "python", ENDINGS)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_program_is_found_by_any_of_its_endings_in_the_first_folder_that_has_it() {
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        for (folder, name) in folders.iter().zip(["sam", "sam.cmd", "sam.exe"]) {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let path = env::join_paths(folders.iter().map(|folder| folder.path())).unwrap();
        assert_eq!(find_in(&path, "sam", &[".exe", ".cmd"]), Some(folders[1].path().join("sam.cmd")));
        assert_eq!(find_in(&path, "cargo", &[".exe", ".cmd"]), None);
    }
}
