//! Refs that keep commits from being pruned while a record may need them.

use std::collections::HashSet;

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_repo::{ObjectId, Repo, parse_id};

use crate::change::{RefChange, RefKey};
use crate::snapshot::TIP_REF_PREFIX;

fn get_prefix() -> String {
    format!("{TIP_REF_PREFIX}calls/")
}

fn update_refs(repo: &Repo, commands: String) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    repo.git().with_isolated_config().args(["update-ref", "--stdin"]).input(commands).run().map(drop)
}

pub fn pin_commits(repo: &Repo, commits: impl IntoIterator<Item = ObjectId>) -> Result<()> {
    let commits: HashSet<_> = commits.into_iter().filter(|&commit| repo.has_object(commit)).collect();
    update_refs(repo, commits.iter().map(|commit| format!("update {}{commit} {commit}\n", get_prefix())).collect())
}

/// Pins each commit that one of `changes` leaves unreachable from the new values of the changed refs, and the old
/// object of each tag.
pub(crate) fn pin_lost_commits(repo: &Repo, changes: &[RefChange], branch_tips: &[ObjectId]) -> Result<()> {
    let new_tips: Vec<_> = changes.iter().filter_map(|change| change.key.get_commit(change.after.as_ref())).collect();
    let old_tips = changes.iter().filter_map(|change| change.key.get_commit(change.before.as_ref()));
    let is_kept = |commit: &ObjectId| {
        let is_parent = |tip: &ObjectId| repo.get_parents(*tip).is_ok_and(|parents| parents.contains(commit));
        branch_tips.contains(commit)
            || new_tips.iter().any(is_parent)
            || repo.is_reachable(&new_tips, *commit) == Ok(true)
    };
    let tags = changes.iter().filter(|change| matches!(change.key, RefKey::Tag(_)));
    let tag_objects = tags.filter_map(|change| change.key.get_object(change.before.as_ref()));
    pin_commits(repo, old_tips.filter(|commit| !is_kept(commit)).chain(tag_objects))
}

pub(crate) fn remove_pins_except(repo: &Repo, retained: &HashSet<ObjectId>) -> Result<()> {
    let listing = repo.git().args(["for-each-ref", "--format=%(objectname)", &get_prefix()]).run()?;
    let expired = listing.lines().filter_map(|line| parse_id(line).ok()).filter(|commit| !retained.contains(commit));
    update_refs(repo, expired.map(|commit| format!("delete {}{commit}\n", get_prefix())).collect())
}
