//! A worktree's write scope.

use std::fmt;
use std::path::PathBuf;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files, record, text};
use gatepost_policy::Globs;
use gatepost_repo::location::Worktree;
use gatepost_verdict::Actor;
use serde::{Deserialize, Serialize};

use crate::session::SessionKey;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// A path must match every list, so adding one can only narrow the scope. An empty list is read-only.
    #[serde(rename = "within")]
    pub glob_lists: Vec<Globs>,
    pub set_by: Actor,
    /// The session that assigned this scope to a worktree other than its own, and may therefore change it.
    #[serde(rename = "handedOutBy")]
    pub assigned_by: Option<SessionKey>,
}

fn get_scope_path(worktree: &Worktree) -> PathBuf {
    worktree.state_directory().join("scope.json")
}

impl Scope {
    pub fn from_globs(globs: Globs, set_by: Actor) -> Self {
        Self { glob_lists: vec![globs], set_by, assigned_by: None }
    }

    pub fn load(worktree: &Worktree) -> Result<Option<Self>> {
        record::load_record(&get_scope_path(worktree)).map_err(|error| {
            error.hint(format!(
                "a person can run `gatepost scope clear --worktree {}`",
                text::quote_shell_path(&worktree.root)
            ))
        })
    }

    pub fn store(&self, worktree: &Worktree) -> Result<()> {
        record::load_ignoring_corruption::<Self>(&get_scope_path(worktree))?;
        record::store_record(&get_scope_path(worktree), self)
    }

    pub fn clear(worktree: &Worktree) -> Result<()> {
        files::remove_file(&get_scope_path(worktree))
    }

    pub fn is_read_only(&self) -> bool {
        self.glob_lists.iter().any(Globs::is_empty)
    }

    pub fn allows(&self, path: &RepoPath) -> bool {
        self.glob_lists.iter().all(|globs| globs.matches(path))
    }

    /// Returns `None` if a sample path of `globs` is outside this scope. If sampling misses such a path, the result
    /// still cannot be wider, because the lists are intersected.
    pub fn try_narrow(mut self, globs: Globs) -> Option<Self> {
        let is_narrower = globs.generate_sample_paths().iter().all(|path| self.allows(path));
        self.glob_lists.retain(|existing| existing.to_string() != globs.to_string());
        self.glob_lists.push(globs);
        is_narrower.then_some(self)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_read_only() {
            return f.write_str("read-only");
        }
        f.write_str(&self.glob_lists.iter().rev().map(ToString::to_string).collect::<Vec<_>>().join(" within "))
    }
}
