//! Moves restored stash entries back to their positions, since git can add an entry only at the top.

use bstr::ByteSlice;
use gatepost_core::{Result, paths};
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo, parse_id};

use crate::change::{RefChange, RefKey};
use crate::git_state::build_git_command;
use crate::record::CallRecord;

#[derive(Clone, PartialEq)]
struct Entry {
    id: ObjectId,
    /// Zero-padded, so that it sorts as text.
    commit_time: String,
    message: Vec<u8>,
}

/// Newest first.
fn list_entries(repo: &Repo) -> Result<Vec<Entry>> {
    if repo.resolve_ref(b"refs/stash")?.is_none() {
        return Ok(Vec::new());
    }
    let arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %ct %gs", "refs/stash", "--"];
    let parse_line = |line: &[u8]| {
        let mut fields = line.splitn_str(3, " ");
        let [id, time, message] = std::array::from_fn(|_| fields.next().unwrap_or_default());
        Ok(Entry { id: parse_id(id)?, commit_time: format!("{:0>20}", time.as_bstr()), message: message.into() })
    };
    repo.git().args(arguments).run()?.lines().map(parse_line).collect()
}

/// Moves each of `entries` that `record` dropped above the entry that was below it. `entries` is oldest first.
fn reposition_entries(entries: &mut Vec<Entry>, record: &CallRecord) {
    let changes = &record.changes.refs;
    let was_dropped = |id: &ObjectId| {
        let is_drop = |change: &RefChange| matches!(change.key, RefKey::Stash(it) if it.0 == *id);
        changes.iter().any(|change| is_drop(change) && change.after.is_none())
    };
    for change in changes.iter().rev().filter(|change| change.key == RefKey::StashOrder) {
        let ids = change.before.iter().flat_map(|value| value.0.split_str(" "));
        let order: Vec<_> = ids.filter_map(|id| parse_id(id).ok()).collect();
        for (rank, id) in order.iter().enumerate().filter(|(_, id)| was_dropped(id)) {
            let Some(entry) = entries.iter().position(|it| it.id == *id).map(|it| entries.remove(it)) else { continue };
            let start = entries.iter().rposition(|it| order[..rank].contains(&it.id)).map_or(0, |index| index + 1);
            // An entry that another undo has restored since is not in `order`.
            let is_older = |it: &&Entry| !order.contains(&it.id) && it.commit_time < entry.commit_time;
            let index = start + entries[start..].iter().take_while(is_older).count();
            entries.insert(index, entry);
        }
    }
}

/// `records` are sorted newest first. An entry is stored again before its old copy is dropped, so a kill loses none.
pub(super) fn restore_stash_order(repo: &Repo, worktree: &Worktree, records: &[CallRecord]) -> Result<()> {
    if !records.iter().flat_map(|record| &record.changes.refs).any(|change| change.key == RefKey::StashOrder) {
        return Ok(());
    }
    let git = || build_git_command(worktree).with_isolated_config().arg("stash");
    let is_duplicate = |entries: &[Entry], index: usize| entries[..index].iter().any(|it| it.id == entries[index].id);
    let listed = list_entries(repo)?;
    let unique_indices = (0..listed.len()).rev().filter(|&index| !is_duplicate(&listed, index));
    let current: Vec<_> = unique_indices.map(|index| listed[index].clone()).collect();
    let mut target = current.clone();
    records.iter().for_each(|record| reposition_entries(&mut target, record));
    // The oldest entries stay, as far as they already are in order.
    let mut remaining = current.iter();
    for entry in target.iter().skip_while(|&entry| remaining.any(|it| it == entry)) {
        git()
            .args(["store", "--quiet", "-m"])
            .arg(paths::from_bytes(&entry.message))
            .arg(entry.id.to_string())
            .run()?;
    }
    // Each drop has a new listing, because another process may have changed the indices.
    while let entries = list_entries(repo)?
        && let Some(index) = (0..entries.len()).rfind(|&index| is_duplicate(&entries, index))
    {
        git().args(["drop", "--quiet", &format!("stash@{{{index}}}")]).run()?;
    }
    Ok(())
}
