//! Expires old records, and keeps the store within its size limit.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gatepost_core::files::Lock;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, files, record};
use gatepost_policy::CheckpointPolicy;
use gatepost_repo::Repo;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::change::ChangeSet;
use crate::pins;
use crate::record::{CallRecord, Origin, get_record_path};
use crate::recorder::{WorktreeDirectory, flush_worktrees};
use crate::snapshot::Snapshot;
use crate::store::{Store, find_user_root, get_checkpoint_directory, list_objects};
use crate::version::{ContentId, Version};

const DAY: Duration = Duration::from_secs(86_400);
/// A file with more recorded versions than this is a log or a database, whose middle versions go first.
const MAX_VERSIONS_BEFORE_CHURN: usize = 8;

/// The order of eviction: the lowest goes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Importance {
    Churn,
    /// What a call wrote, or what the same session then replaced.
    Intermediate,
    /// The only copy of something that was deleted or overwritten.
    DestroyedWork,
}

/// In a user store. It lets other clones delete the store of one that no longer exists.
#[derive(Serialize, Deserialize)]
struct Expiry {
    expires: Timestamp,
}

fn get_growth_path(state: &StateDirectory) -> PathBuf {
    get_checkpoint_directory(state).join("growth")
}

fn get_lock_path(state: &StateDirectory) -> PathBuf {
    state.join("mutex/checkpoint-store")
}

/// Keeps a collection from deleting an object between its write and the write of the record that refers to it.
pub(crate) fn lock_store_shared(state: &StateDirectory, timeout: Duration) -> Result<Lock> {
    Lock::acquire_shared(&get_lock_path(state), timeout)
}

pub(crate) fn record_growth(state: &StateDirectory, bytes: u64) -> Result<()> {
    if bytes == 0 { Ok(()) } else { files::append_to_file(&get_growth_path(state), &bytes.to_le_bytes()) }
}

/// Whether a day has passed since the last collection, or the store has grown by an eighth of its limit.
pub fn is_collection_due(state: &StateDirectory, policy: &CheckpointPolicy) -> bool {
    let growth = files::read_file(&get_growth_path(state)).ok().flatten().unwrap_or_default();
    let grown_bytes =
        growth.as_chunks().0.iter().fold(0_u64, |sum, bytes| sum.saturating_add(u64::from_le_bytes(*bytes)));
    grown_bytes > policy.max_bytes / 8 || is_daily_collection_due(state)
}

/// A test that needs no policy. If it is `false`, so is [`is_collection_due`].
pub fn may_be_collection_due(state: &StateDirectory) -> bool {
    get_growth_path(state).exists() || is_daily_collection_due(state)
}

fn is_daily_collection_due(state: &StateDirectory) -> bool {
    let directory = get_checkpoint_directory(state);
    let last_time =
        files::get_mtime(&directory.join("collected")).or_else(|| files::get_mtime(&directory.join("counter")));
    last_time.is_some_and(|time| time.elapsed() > DAY)
}

/// Deletes expired records and unreferenced objects, then evicts objects down to the size limit. Returns `false`
/// without doing anything if a checkpoint is still being taken after `timeout`.
pub fn collect_garbage(repo: &Repo, policy: &CheckpointPolicy, timeout: Duration) -> Result<bool> {
    let (state, store) = (repo.state(), Store::new(repo));
    // The content of a deleted worktree moves from its checkpoint to a record, with which it expires.
    // If that fails, as on a full disk, the checkpoint stays and the collection still frees space.
    let flush_errors = flush_worktrees(repo, timeout, &|_| false).unwrap_or_else(|error| vec![error]);
    let Ok(_lock) = Lock::acquire(&get_lock_path(&state), timeout) else { return Ok(false) };
    let (directory, max_age) = (get_checkpoint_directory(&state), DAY.saturating_mul(policy.max_days));
    files::touch_file(&directory.join("collected"))?;
    files::remove_file(&get_growth_path(&state))?;

    let (mut records, mut record_bytes) = (Vec::new(), 0);
    for id in CallRecord::list_ids(&state)?.into_iter().rev() {
        let path = get_record_path(&state, id);
        // An unreadable record may refer to any object, so nothing is collected until it has expired or is dropped.
        match CallRecord::load(&state, id) {
            Ok(Some(record)) if is_permanent(&record) || record.time.elapsed() <= max_age => {
                record_bytes += path.metadata().map_or(0, |metadata| metadata.len());
                records.push(record);
            }
            Err(error) if !is_older_than(&path, max_age) => return Err(error),
            _ => files::remove_file(&path)?,
        }
    }
    let (live_ids, has_open_calls) = list_live_content(repo, &records)?;
    let priorities = rank_content(&records);
    let (mut fixed_bytes, mut evictable) = (record_bytes, Vec::new());
    for object in list_objects(&store)? {
        match object.id.map(|id| (live_ids.contains(&id), priorities.get(&id))) {
            Some((true, _)) => fixed_bytes += object.size,
            Some((false, Some(&priority))) => evictable.push((priority, object)),
            _ => files::remove_file(&object.path)?,
        }
    }
    // The margin is what the store may grow by before the next collection.
    let soft_limit = policy.max_bytes / 8 * 7;
    // Destroyed work keeps that margin even if the content that cannot be evicted exceeds the limit by itself.
    let mut total_bytes = fixed_bytes.min(soft_limit) + evictable.iter().map(|(_, object)| object.size).sum::<u64>();
    evictable.sort_by_key(|(priority, _)| *priority);
    for ((importance, _), object) in evictable {
        let limit = if importance == Importance::DestroyedWork { policy.max_bytes } else { soft_limit };
        if total_bytes > limit {
            files::remove_file(&object.path)?;
            total_bytes -= object.size;
        }
    }
    if !has_open_calls {
        let changes = records.iter().flat_map(|record| &record.changes.refs);
        let commits = changes.filter_map(|change| change.key.get_object(change.before.as_ref()));
        let heads = records.iter().filter_map(|record| gatepost_repo::parse_id(record.head.as_ref()?.as_bytes()).ok());
        pins::remove_pins_except(repo, &commits.chain(heads).collect())?;
    }
    remove_old_entries(&directory.join("sessions"), max_age)?;
    store.list_directories().iter().try_for_each(|it| remove_old_entries(&it.join("conflicts"), max_age))?;
    expire_user_stores(&store, max_age)?;
    flush_errors.into_iter().next().map_or(Ok(true), Err)
}

/// Whether `record` never expires, and its content is never evicted.
fn is_permanent(record: &CallRecord) -> bool {
    record.removes_worktree && record.origin != Origin::Outside
}

fn is_older_than(path: &Path, max_age: Duration) -> bool {
    files::get_mtime(path).is_some_and(|time| time.elapsed() > max_age)
}

fn remove_old_entries(directory: &Path, max_age: Duration) -> Result<()> {
    let paths = files::list_directory(directory)?.into_iter().map(|name| directory.join(name));
    paths.filter(|path| is_older_than(path, max_age.max(DAY))).try_for_each(|path| files::remove_tree(&path))
}

fn expire_user_stores(store: &Store, max_age: Duration) -> Result<()> {
    let (Some(root), Some(own)) = (find_user_root(), store.list_directories().get(1).copied()) else { return Ok(()) };
    if own.exists() {
        // The store is written for up to a day after a collection.
        let expires = std::time::SystemTime::now().checked_add(max_age.saturating_add(2 * DAY));
        expires.map_or(Ok(()), |it| record::store_record(&own.join("expiry.json"), &Expiry { expires: it.into() }))?;
    }
    for directory in files::list_directory(&root)?.into_iter().map(|name| root.join(name)).filter(|it| it != own) {
        let expiry = record::load_record::<Expiry>(&directory.join("expiry.json"));
        let is_expired = expiry.is_ok_and(|it| it.is_none_or(|it| it.expires < Timestamp::now()));
        if is_expired && is_older_than(&directory.join("objects"), DAY * CheckpointPolicy::default().max_days) {
            files::remove_tree(&directory)?;
        }
    }
    Ok(())
}

fn list_content(changes: &ChangeSet) -> impl Iterator<Item = ContentId> {
    let versions = changes.files.iter().flat_map(|change| change.before.iter().chain(&change.after));
    let entries = changes.index.iter().flat_map(|change| change.before.iter().chain(&change.after));
    versions.filter_map(Version::content).map(|content| content.id).chain(entries.map(|entry| entry.id))
}

/// The content that is never evicted: that of the current checkpoints, of snapshots and of permanent records. Also
/// returns whether any call is open.
fn list_live_content(repo: &Repo, records: &[CallRecord]) -> Result<(HashSet<ContentId>, bool)> {
    let (mut ids, mut has_open_calls) = (HashSet::new(), false);
    for snapshot in Snapshot::load_all(&repo.state())? {
        ids.extend(snapshot?.list_content());
    }
    ids.extend(records.iter().filter(|record| is_permanent(record)).flat_map(|record| list_content(&record.changes)));
    for directory in WorktreeDirectory::list_all(&repo.state())? {
        let calls = directory.load_calls()?;
        has_open_calls |= !calls.open.is_empty();
        ids.extend(calls.open.iter().flat_map(|call| list_content(&call.changes)));
        ids.extend(calls.overlay.values().flatten().filter_map(Version::content).map(|content| content.id));
        if let Some(mut cache) = directory.load_cache(&calls)? {
            let nodes = cache.list_nodes(&RepoPath::default());
            ids.extend(
                nodes
                    .iter()
                    .filter_map(|(_, node)| node.version.content())
                    .filter(|it| !it.is_committed())
                    .map(|it| it.id),
            );
            ids.extend(cache.header.git.list_content());
        }
    }
    Ok((ids, has_open_calls))
}

/// The eviction priority of the content that `records`, sorted oldest first, refer to.
fn rank_content(records: &[CallRecord]) -> HashMap<ContentId, (Importance, u64)> {
    let mut version_counts = HashMap::<_, usize>::new();
    for record in records {
        record.changes.files.iter().for_each(|it| *version_counts.entry((&record.worktree, &it.key)).or_default() += 1);
    }
    let (mut priorities, mut writers, mut seen_paths) = (HashMap::new(), HashMap::new(), HashSet::new());
    for record in records {
        let mut raise = |id: ContentId, importance| {
            let priority = priorities.entry(id).or_insert((importance, record.id));
            *priority = (importance, record.id).max(*priority);
        };
        let session = record.owner().map(|caller| &caller.session);
        for change in &record.changes.files {
            let key = (&record.worktree, &change.key);
            let is_churn = version_counts.get(&key) > Some(&MAX_VERSIONS_BEFORE_CHURN) && !seen_paths.insert(key);
            let [before, after] = [&change.before, &change.after].map(|it| it.as_ref().and_then(Version::content));
            if let Some(before) = before {
                // A log that is truncated or a database that is emptied has lost work, however often it changes.
                let has_shrunk = after.is_none_or(|after| after.size < before.size / 2);
                let is_own = record.origin == Origin::Outside
                    || (session.is_some() && writers.get(&before.id) == Some(&session));
                let importance = match (has_shrunk, is_churn, is_own) {
                    (true, ..) | (false, false, false) => Importance::DestroyedWork,
                    (false, true, _) => Importance::Churn,
                    (false, false, true) => Importance::Intermediate,
                };
                raise(before.id, importance);
            }
            if let Some(after) = after {
                let is_churn = version_counts.get(&key) > Some(&MAX_VERSIONS_BEFORE_CHURN);
                raise(after.id, if is_churn { Importance::Churn } else { Importance::Intermediate });
                writers.insert(after.id, session);
            }
        }
        for entry in record.changes.index.iter().flat_map(|change| change.before.iter().chain(&change.after)) {
            raise(entry.id, Importance::Intermediate);
        }
    }
    priorities
}
