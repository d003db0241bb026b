//! Pushes that delete the remote refs which this clone lacks: `--prune` and `--mirror`.

use bstr::ByteSlice;
use gatepost_coord::process::Process;
use gatepost_core::{Result, text};
use gatepost_repo::ObjectId;
use gatepost_verdict::Finding;

use super::finding::{build_finding, quote_remote_name};
use super::{COORDINATION_REF_PREFIXES, Rule};
use crate::context::{PushContext, RefUpdate};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DeletionMode {
    /// The command names each ref that it deletes.
    Explicit,
    Prune,
    /// Git does not list these deletions in the hook's input.
    Mirror,
}

/// Git passes no options to the hook, so they are read from the nearest `git` process.
pub(super) fn detect_deletion_mode(push: &PushContext) -> DeletionMode {
    let git_process = Process::ancestors().find(|(_, name)| name.trim_end_matches(".exe") == "git");
    let arguments = git_process.map(|(process, _)| process.read_arguments()).unwrap_or_default();
    // Git accepts any unambiguous prefix of an option.
    let has_option = |option: &str, shortest_prefix: &str| {
        arguments.iter().any(|argument| option.starts_with(argument) && argument.starts_with(shortest_prefix))
    };
    let is_mirror_remote = push.repo.is_mirror_remote(push.remote);
    let sends_tracking_ref = push
        .updates
        .iter()
        .any(|update| update.source == update.destination && update.destination.starts_with(b"refs/remotes/"));
    if has_option("--mirror", "--m") || is_mirror_remote || (arguments.is_empty() && sends_tracking_ref) {
        DeletionMode::Mirror
    } else if has_option("--prune", "--pru") {
        DeletionMode::Prune
    } else {
        DeletionMode::Explicit
    }
}

/// The deletions of a `--mirror` push, apart from refs that the code host manages.
pub(super) fn list_mirror_deletions(push: &PushContext) -> Result<Vec<RefUpdate>> {
    let local_refs = push.repo.list_refs("refs/")?;
    let prefixes = ["refs/heads/", "refs/tags/", "refs/notes/"].iter().chain(&COORDINATION_REF_PREFIXES);
    let deleted_refs = push.repo.list_remote_refs(push.url)?.into_iter().filter(|(name, _)| {
        !local_refs.contains_key(name)
            && prefixes.clone().any(|prefix| name.starts_with_str(prefix))
            && push.updates.iter().all(|update| update.destination != *name)
    });
    let to_update = |(destination, id)| RefUpdate { source: "(delete)".into(), new: None, destination, old: Some(id) };
    Ok(deleted_refs.map(to_update).collect())
}

/// Refuses to delete the remote ref at `old_id` unless this clone's branches, trunk or HEAD have contained it.
pub(super) fn check_implicit_deletion(
    push: &PushContext,
    update: &RefUpdate,
    old_id: ObjectId,
) -> Result<Option<Finding>> {
    // A tag has no reflog. Only the object of an annotated one shows that this clone has had it.
    let is_unseen_tag = update.destination.starts_with(b"refs/tags/")
        && (!push.repo.has_object(old_id) || push.repo.peel_tags(old_id)?.texts.is_empty());
    let mut seen_ids: Vec<_> = push.repo.list_refs("refs/heads/")?.into_values().collect();
    seen_ids.extend(push.repo.read_reflog_ids(b"HEAD")?);
    seen_ids.extend(push.effective_policy.resolve_trunk(push.repo)?.remote);
    let message = if is_unseen_tag {
        "--mirror or --prune would delete this tag, which this clone may never have fetched; fetch it, or delete it by name".to_owned()
    } else if push.repo.is_reachable(&seen_ids, old_id)? {
        return Ok(None);
    } else {
        format!(
            "--mirror or --prune would delete this ref, whose tip {} no local branch has contained; push branches by name",
            old_id.to_hex_with_len(10)
        )
    };
    let show_ref = |remote| format!("git ls-remote {remote} {}", text::quote_shell_word(&update.destination));
    Ok(Some(build_finding(Rule::UnseenWork, update, message, quote_remote_name(push).map(show_ref))))
}
