//! Policy for worktrees: where they are created, and which of their files need no snapshot.

use std::path::Path;

use gatepost_core::paths::RepoPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Policy;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WorktreeLayout {
    /// Next to the primary.
    #[default]
    Sibling,
    /// Inside the primary, where the agent client creates its own worktrees.
    Nested,
}

/// Directories that a tool regenerates. Others are recognized by a `CACHEDIR.TAG` file.
const CACHE_DIRECTORY_NAMES: [&str; 12] = [
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
];

/// Whether the content of `directory` can be regenerated, regardless of the policy.
pub fn is_known_cache(directory: &Path) -> bool {
    directory.file_name().is_some_and(|name| CACHE_DIRECTORY_NAMES.iter().any(|cache_name| name == *cache_name))
        || directory.join("CACHEDIR.TAG").is_file()
}

impl Policy {
    /// Whether the ignored file or directory at `path`, in the worktree at `root`, can be regenerated.
    pub fn is_rebuildable(&self, root: &Path, path: &RepoPath) -> bool {
        let location = path.to_absolute(root);
        location.ancestors().take_while(|directory| *directory != root).any(is_known_cache)
            || self.caches.matches(&if location.is_dir() { path.join(b"file") } else { path.clone() })
    }
}
