//! The sandboxes in which clients run an agent's commands. Hooks run outside them.

use std::path::{Path, PathBuf};

use gatepost_core::{Error, Result, env, files, text};
use gatepost_repo::location::Location;

use crate::client::Client;

/// The constants of a client's sandbox.
pub struct Sandbox {
    pub name: &'static str,
    /// An environment variable that every command in it has.
    pub variable: &'static str,
    /// The setting that makes a directory writable, and its file.
    pub directory_setting: &'static str,
    /// The setting that runs `gatepost worktree` outside it, if no other makes `.git/worktrees` writable.
    pub worktree_setting: Option<&'static str>,
}

impl Sandbox {
    /// The sandbox that this command runs in. A variable is no proof, so a directory that sandboxes protect must also be
    /// write-protected.
    pub fn detect(location: &Location) -> Option<&'static Self> {
        let mut directories = env::home_dir().into_iter().chain([location.common_dir.join("hooks")]);
        Self::find_by_variable().filter(|_| directories.any(|directory| files::is_write_protected(&directory)))
    }

    fn find_by_variable() -> Option<&'static Self> {
        let mut sandboxes = Client::list_all().filter_map(|client| client.adapter().sandbox());
        sandboxes.find(|sandbox| env::get_var(sandbox.variable).is_some())
    }

    fn build_error(&self, forbidden: &[&Path], change: &str) -> Error {
        Error::io(format!("{} forbids writing to {}, so nothing was changed", self.name, format_paths(forbidden)))
            .hint(format!("run this command outside the sandbox, or ask the person to {change}"))
    }
}

fn format_paths(paths: &[&Path]) -> String {
    paths.iter().map(|path| text::format_path(path)).collect::<Vec<_>>().join(", ")
}

/// Fails if a sandbox forbids writing to any of `directories`, which need not exist. The error names all of those.
pub fn require_writable(directories: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let Some(sandbox) = Sandbox::find_by_variable() else { return Ok(()) };
    let mut protected: Vec<_> = directories.into_iter().filter(|path| files::is_write_protected(path)).collect();
    protected.sort();
    protected.dedup();
    if protected.is_empty() {
        return Ok(());
    }
    let (protected, setting) = (Vec::from_iter(protected.iter().map(PathBuf::as_path)), sandbox.directory_setting);
    let addition = format!("add {} to {setting}", if protected.len() == 1 { "it" } else { "each" });
    // A sandbox ignores a listed directory that does not exist.
    let missing: Vec<_> = protected.iter().copied().filter(|path| !path.exists()).collect();
    let change =
        if missing.is_empty() { addition } else { format!("{addition}, and create {}", format_paths(&missing)) };
    Err(sandbox.build_error(&protected, &change))
}

/// Like [`require_writable`], for a command that also adds or removes a worktree of the clone at `location`.
pub fn require_writable_worktrees(location: &Location, directories: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let registry = location.common_dir.join("worktrees");
    if let Some(sandbox) = Sandbox::detect(location)
        && let Some(setting) = sandbox.worktree_setting
    {
        return Err(sandbox.build_error(&[&registry], &format!("add {setting}")));
    }
    require_writable(directories.into_iter().chain([location.common_dir.clone()]))
}
