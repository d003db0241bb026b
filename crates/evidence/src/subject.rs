//! The key of a result: one check definition and the content that it covers.

use std::fmt;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, text};
use gatepost_policy::{Check, CheckName, Globs, Policy};
use gatepost_repo::ObjectId;
use gatepost_repo::Repo;
use gatepost_verdict::Gate;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A SHA-256 over the names, modes and ids of the covered files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContentHash(String);

impl ContentHash {
    pub fn covers_no_files(&self) -> bool {
        self.0 == text::compute_sha256("")
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get(..12).unwrap_or_default())
    }
}

/// A check together with its name and policy.
#[derive(Debug, Clone, Copy)]
pub struct CheckDefinition<'a> {
    pub name: &'a CheckName,
    pub check: &'a Check,
    pub policy: &'a Policy,
}

impl<'a> CheckDefinition<'a> {
    pub fn list_all(policy: &'a Policy) -> impl Iterator<Item = Self> {
        policy.checks.iter().map(move |(name, check)| Self { name, check, policy })
    }

    pub fn find_by_name(policy: &'a Policy, requested: &str) -> Result<Self> {
        let (name, check) = policy.checks.get_key_value(requested).ok_or_else(|| {
            let check_names: Vec<_> = policy.checks.keys().map(ToString::to_string).collect();
            Error::usage(format!("the policy has no check {}", text::quote_name(requested)))
                .hint(format!("it has: {}", check_names.join(", ")))
        })?;
        Ok(Self { name, check, policy })
    }

    fn excluded_globs(&self) -> Option<&'a Globs> {
        self.policy.exclude.get(&Gate::Evidence)
    }

    pub(crate) fn covers_everything(&self) -> bool {
        self.check.paths.is_none() && self.excluded_globs().is_none()
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        self.check.paths.as_ref().is_none_or(|paths| paths.matches(path))
            && !self.excluded_globs().is_some_and(|excluded| excluded.matches(path))
    }

    /// Hashes the policy keys that select the covered files.
    pub(crate) fn compute_coverage_hash(&self) -> String {
        text::compute_short_hash(json!([self.check.paths, self.excluded_globs()]).to_string())
    }

    /// Hashes the policy keys that define a pass. Changing this computation invalidates stored results.
    pub(crate) fn compute_command_hash(&self) -> String {
        let Check { run, could_not_run, junit, min_count, borrow, .. } = self.check;
        text::compute_short_hash(json!([run, could_not_run, junit, min_count, borrow]).to_string())
    }

    pub(crate) fn compute_content_hash(&self, repo: &Repo, tree: ObjectId) -> Result<ContentHash> {
        // A tree id already hashes all of the tree's content.
        if self.covers_everything() {
            return Ok(ContentHash(text::compute_sha256(format!("tree {tree}"))));
        }
        let mut listing = Vec::new();
        for (path, leaf) in repo.diff_trees(None, tree)? {
            if let Some(leaf) = leaf.filter(|_| self.covers(&path)) {
                listing.extend([&leaf.mode.to_be_bytes(), leaf.id.as_bytes(), path.as_bytes(), b"\0"].concat());
            }
        }
        Ok(ContentHash(text::compute_sha256(listing)))
    }

    /// The covered paths in which two trees differ.
    pub(crate) fn diff_covered_paths(&self, repo: &Repo, old: ObjectId, new: ObjectId) -> Result<Vec<RepoPath>> {
        if old == new {
            return Ok(Vec::new());
        }
        let paths = repo.diff_trees(Some(old), new)?.into_iter().map(|(path, _)| path);
        Ok(paths.filter(|path| self.covers(path)).collect())
    }
}

#[derive(Debug, Clone)]
pub struct Subject<'a> {
    pub definition: CheckDefinition<'a>,
    pub hash: ContentHash,
    /// The complete tree. The check may cover only part of it.
    pub tree: ObjectId,
}

impl Subject<'_> {
    /// Equal for two subjects exactly when a pass of one is a pass of the other.
    pub(crate) fn record_key(&self) -> String {
        format!("{} {} {}", self.definition.name, self.definition.compute_command_hash(), self.hash.0)
    }
}
