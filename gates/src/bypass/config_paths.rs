//! Path matching and findings shared by the checks of hook configuration and of client settings.

use std::path::{Path, PathBuf};

use gatepost_core::paths::{self, RepoPath};

use super::Rule;
use crate::output::PendingFinding;

pub(super) fn build_finding(location: &Path, message: &str) -> PendingFinding {
    PendingFinding::for_path(Rule::Wiring.id(), &RepoPath::new(paths::to_forward_slash_bytes(location)), message)
}

/// Resolves `path` if, by names alone, it or `location` could contain the other. This rules out nearly
/// every location without disk access.
pub(super) fn resolve_if_related(path: &Path, location: &Path) -> Option<PathBuf> {
    let may_contain =
        |outer: &Path, inner: &Path| outer.file_name().is_some_and(|name| inner.iter().any(|part| part == name));
    (may_contain(path, location) || may_contain(location, path)).then(|| paths::resolve_path(path))
}
