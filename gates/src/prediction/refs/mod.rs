//! Predicts where refs and HEADs point after the earlier git calls of a command line, assuming that those succeed.

mod apply;
mod names;
mod state;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use gatepost_core::Result;
use gatepost_repo::{Repo, parse_id};
use gatepost_shell::{Action, Word};
pub(crate) use names::to_branch_ref;
use names::{BRANCH_PREFIX, Refspec, split_generations, to_branch_name, to_tracking_ref};
use state::PredictedWorktree;
pub(crate) use state::{PredictedCommit, PredictedHead};

use super::prior_effects::PriorEffects;
use crate::target::{GitCallContext, to_known_bytes};

pub(crate) struct PredictedRefs<'r> {
    repo: &'r Repo,
    /// Branches, remote-tracking refs and tags as they are now, by full name.
    pub initial: BTreeMap<BString, PredictedCommit>,
    /// The same after the earlier calls.
    pub current: BTreeMap<BString, PredictedCommit>,
    /// The full name of each branch's upstream, by the branch's full name.
    upstreams: HashMap<BString, BString>,
    /// By [`GitCallContext::head_key`].
    worktrees: HashMap<PathBuf, PredictedWorktree>,
    /// An earlier call, such as `fetch`, may have created refs or objects that cannot be predicted.
    may_have_new_refs: bool,
}

impl<'r> PredictedRefs<'r> {
    /// Reads the refs of `repo`, and applies the calls that `prior_effects` has recorded.
    pub fn load(repo: &'r Repo, prior_effects: &PriorEffects) -> Result<Self> {
        let format = "--format=%(objectname) %(refname) %(upstream) %(symref)";
        let listing = repo.git().args(["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]).run()?;
        let (mut initial, mut upstreams) = (BTreeMap::new(), HashMap::new());
        for record in listing.lines() {
            if let [id, name, upstream, b""] = *record.split_str(" ").collect::<Vec<_>>() {
                initial.insert(BString::from(name), PredictedCommit::from_id(parse_id(id)?));
                upstreams.extend((!upstream.is_empty()).then(|| (name.into(), upstream.into())));
            }
        }
        let (current, worktrees) = (initial.clone(), HashMap::new());
        let mut refs = Self { repo, initial, current, upstreams, worktrees, may_have_new_refs: false };
        for (call_index, (git_context, action)) in prior_effects.calls_in_clone().enumerate() {
            refs.apply_call(call_index, git_context, action)?;
        }
        Ok(refs)
    }

    pub fn get_worktree(&self, git_context: &GitCallContext) -> Result<PredictedWorktree> {
        if let Some(worktree) = self.worktrees.get(&git_context.head_key) {
            return Ok(worktree.clone());
        }
        let head = self.repo.read_head(&git_context.location.worktree_id())?;
        let detached = PredictedHead::Detached(PredictedCommit { base: head.commit, ..PredictedCommit::default() });
        Ok(PredictedWorktree::new(head.branch.map_or(detached, PredictedHead::Branch)))
    }

    /// Returns `None` for an unborn branch.
    pub fn get_commit(&self, head: &PredictedHead) -> Option<PredictedCommit> {
        match head {
            PredictedHead::Branch(branch) => self.current.get(&to_branch_ref(branch)).cloned(),
            PredictedHead::Detached(commit) => Some(commit.clone()),
            PredictedHead::Unknown => Some(PredictedCommit::default()),
        }
    }

    /// Resolves `revision`, or HEAD without one. Returns `None` if git would reject it.
    pub fn resolve(&self, git_context: &GitCallContext, revision: Option<&Word>) -> Result<Option<PredictedCommit>> {
        let revision: &[u8] = match revision {
            None => b"HEAD",
            Some(Word::Known(revision)) => revision,
            Some(Word::Unknown) => return Ok(Some(PredictedCommit::default())),
        };
        let (name, suffix) = revision.split_at(revision.find_byteset("~^").unwrap_or(revision.len()));
        let worktree = self.get_worktree(git_context)?;
        let predicted = match name {
            b"HEAD" | b"@" => self.get_commit(&worktree.head),
            b"@{-1}" => worktree.previous_head.and_then(|head| self.get_commit(&head)),
            b"@{u}" | b"@{upstream}" | b"HEAD@{u}" | b"HEAD@{upstream}" => {
                Some(self.get_upstream(&worktree.head).unwrap_or_default())
            }
            b"ORIG_HEAD" => worktree.orig_head,
            b"FETCH_HEAD" => worktree.fetch_head,
            _ => match find_ref(&self.current, name) {
                None if find_ref(&self.initial, name).is_some() => return Ok(None),
                found => found.filter(|&commit| Some(commit) != find_ref(&self.initial, name)).cloned(),
            },
        };
        let resolve_now = |revision: &[u8]| git_context.resolve_commit(Some(&Word::Known(revision.into())));
        let Some(mut commit) = predicted else {
            let unknown = self.may_have_new_refs.then(PredictedCommit::default);
            return Ok(resolve_now(revision)?.map(PredictedCommit::from_id).or(unknown));
        };
        let mut suffix = suffix.to_vec();
        while let Some((generation_count, rest)) = split_generations(&suffix)
            && !commit.commit_calls.is_empty()
        {
            let new_count = generation_count.min(commit.commit_calls.len());
            commit.commit_calls.truncate(commit.commit_calls.len() - new_count);
            let remainder = (generation_count > new_count).then(|| format!("~{}", generation_count - new_count));
            suffix = [remainder.unwrap_or_default().as_bytes(), rest].concat();
        }
        Ok(match commit.base {
            _ if suffix.is_empty() => Some(commit),
            Some(base) => resolve_now(&[base.to_string().as_bytes(), &suffix].concat())?.map(PredictedCommit::from_id),
            None => Some(PredictedCommit::default()),
        })
    }

    fn get_upstream(&self, head: &PredictedHead) -> Option<PredictedCommit> {
        let PredictedHead::Branch(branch) = head else { return None };
        self.current.get(self.upstreams.get(&to_branch_ref(branch))?).cloned()
    }

    /// Estimates what fetching `source` from `remote` yields, by its remote-tracking ref.
    fn estimate_fetched(&self, remote: Option<&Word>, source: &[u8]) -> PredictedCommit {
        let found = match remote {
            Some(Word::Known(remote)) if remote == "." => find_ref(&self.current, source),
            Some(Word::Known(remote)) => self.current.get(&to_tracking_ref(remote, source)),
            _ => None,
        };
        found.cloned().unwrap_or_default()
    }

    /// Returns the local branches that a `fetch` writes, each with its new commit and whether the update is forced.
    pub fn list_fetch_updates(&self, fetch: &Action) -> Vec<(BString, PredictedCommit, bool)> {
        let Action::Fetch { remote, refspecs, force } = fetch else { return Vec::new() };
        let mut updates = Vec::new();
        for refspec in to_known_bytes(refspecs).unwrap_or_default().into_iter().map(Refspec::parse) {
            let Some(branch) = refspec.destination.and_then(to_branch_name) else { continue };
            let is_forced = *force || refspec.is_forced;
            let Some((prefix, suffix)) = branch.split_once_str("*") else {
                updates.push((branch.into(), self.estimate_fetched(remote.as_ref(), refspec.source), is_forced));
                continue;
            };
            // A pattern updates the branches that the remote is known to have.
            for name in self.current.keys().filter_map(|name| name.strip_prefix(BRANCH_PREFIX)) {
                let Some(stem) = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)) else { continue };
                let commit = self.estimate_fetched(remote.as_ref(), &refspec.source.replace("*", stem));
                updates.extend(commit.base.is_some().then(|| (name.into(), commit, is_forced)));
            }
        }
        updates
    }
}

/// Looks `name` up in git's order of precedence.
fn find_ref<'m>(refs: &'m BTreeMap<BString, PredictedCommit>, name: &[u8]) -> Option<&'m PredictedCommit> {
    let prefixes = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"];
    prefixes.iter().find_map(|prefix| refs.get([prefix.as_bytes(), name].concat().as_bstr()))
}
