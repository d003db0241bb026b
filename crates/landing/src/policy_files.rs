//! Loads the policy that governs a landing, and compares it with the one that it would commit, and with the one on disk.

use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, files, text};
use gatepost_evidence::CheckDefinition;
use gatepost_policy::{Before, EffectivePolicy, FILE_NAMES, Policy};
use gatepost_repo::location::Location;
use gatepost_repo::{ObjectId, Repo};
use gatepost_verdict::Actor;

use crate::checks::open_worktree;

pub(crate) fn list_required_checks(effective_policy: &EffectivePolicy) -> impl Iterator<Item = CheckDefinition<'_>> {
    CheckDefinition::list_all(&effective_policy.policy).filter(|it| it.check.is_required_before(Before::Push))
}

fn read_committed_file(repo: &Repo, commit: Option<ObjectId>, name: &str) -> Result<Option<Vec<u8>>> {
    repo.find_file_blob(commit, &RepoPath::new(name))?.map(|blob| repo.read_blob(blob)).transpose()
}

pub(crate) fn has_policy_change(repo: &Repo, old: ObjectId, new: ObjectId) -> Result<bool> {
    for path in FILE_NAMES.map(RepoPath::new) {
        if repo.find_file_blob(Some(old), &path)? != repo.find_file_blob(Some(new), &path)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Loads the policy on trunk. If trunk has diverged from its remote, that is the remote's, but branches land on the
/// local trunk, so its checks apply.
pub(crate) fn load_landing_policy(repo: &Repo) -> Result<EffectivePolicy> {
    let mut effective_policy = EffectivePolicy::load(repo, Actor::Agent)?;
    let trunk = effective_policy.resolve_trunk(repo)?;
    if let (Some(local), Some(remote)) = (trunk.local, trunk.remote)
        && has_policy_change(repo, local, remote)?
        && repo.find_merge_base(local, remote)?.is_none_or(|base| base != local && base != remote)
    {
        effective_policy.policy.checks = load_policy_at(repo, local)??.checks;
    }
    Ok(effective_policy)
}

/// Loads the policy of `commit`, combined with the clone's local policy. The inner error is about its content.
pub(crate) fn load_policy_at(repo: &Repo, commit: ObjectId) -> Result<Result<Policy>> {
    let directory = tempfile::tempdir().context(|| "cannot create a temporary directory")?;
    for name in FILE_NAMES {
        if let Some(bytes) = read_committed_file(repo, Some(commit), name)? {
            files::replace_file(&directory.path().join(name), &bytes)?;
        }
    }
    let repo = Repo::open(Location { root: Some(directory.path().to_owned()), ..repo.location().clone() })?;
    Ok(match EffectivePolicy::load(&repo, Actor::Person) {
        // The only note is about conflict markers, which are tolerated on disk but not on trunk.
        Ok(loaded) if loaded.note.is_some() => Err(Error::policy("the policy file has conflict markers")),
        result => result.map(|loaded| loaded.policy),
    })
}

/// Fails if an uncommitted edit of the policy in the checkout of trunk requires a check that a landing would not run.
pub fn require_committed_checks(repo: &Repo) -> Result<()> {
    let committed = load_landing_policy(&open_worktree(repo, None)?)?;
    let trunk = committed.resolve_trunk(repo)?;
    let Some(worktree) = repo.find_worktree_by_branch(&trunk.name)? else { return Ok(()) };
    for name in FILE_NAMES {
        let on_disk = files::read_file(&worktree.root.join(name))?;
        if on_disk.is_none() || on_disk == read_committed_file(repo, trunk.local, name)? {
            continue;
        }
        let edited = EffectivePolicy::load_valid_parts(&open_worktree(repo, Some(worktree))?, Actor::Person);
        let skipped = list_required_checks(&edited)
            .find(|check| list_required_checks(&committed).all(|other| other.name != check.name));
        if let Some(check) = skipped {
            let (check, trunk) = (check.name, text::quote_name(&trunk.name));
            let message =
                format!("nothing landed, because the check {check} is not committed on {trunk} and would not run");
            return Err(Error::usage(message).hint(format!("commit {name} in {} first", worktree.id)));
        }
    }
    Ok(())
}
