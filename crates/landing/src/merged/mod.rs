//! Checks the merge of several worktrees, including their uncommitted work.
//!
//! The objects of that work go to a temporary directory, never to the clone's object database.

mod search;

use std::collections::BTreeMap;
use std::fmt;

use gatepost_console as console;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, text};
use gatepost_evidence::{CheckDefinition, Content, Source};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::location::Worktree;
use gatepost_repo::{ExcludedHistory, ObjectId, Repo};
use gatepost_verdict::Actor;
pub use search::find_smallest_failing_set;

use crate::CheckFailure;
use crate::checks::{CheckRun, open_worktree};
use crate::merge::{Merge, Merger};
use crate::outcome::format_files;
use crate::rebase::count_unlanded;

#[derive(Debug, Clone)]
pub enum FailureCause {
    Conflict(Vec<RepoPath>),
    Check(CheckFailure),
}

/// A smallest set of worktrees whose merge with trunk fails. It is empty if trunk fails by itself.
#[derive(Debug)]
pub struct FailingSet {
    pub worktrees: Vec<Worktree>,
    pub cause: FailureCause,
}

impl fmt::Display for FailingSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.worktrees.iter().map(|worktree| worktree.id.to_string()).collect();
        match &names[..] {
            [] => f.write_str("trunk fails by itself")?,
            [name] => write!(f, "{name} fails alone, merged with trunk")?,
            [others @ .., last] => write!(f, "{} and {last} pass alone and fail together", others.join(", "))?,
        }
        match &self.cause {
            FailureCause::Conflict(files) => write!(f, ": the merge conflicts in {}", format_files(files)),
            FailureCause::Check(failure) => write!(f, ": the check {} {}", failure.check, failure.description),
        }
    }
}

#[derive(Debug, Default)]
pub struct MergedReport {
    /// The worktrees that have work which trunk lacks.
    pub worktrees: Vec<Worktree>,
    /// Disjoint sets. The worktrees outside them pass together, unless there is an error.
    pub failures: Vec<FailingSet>,
    pub errors: Vec<Error>,
}

/// The work of one worktree.
struct Part {
    worktree: Worktree,
    /// Its HEAD, or a temporary child of HEAD that has the uncommitted changes.
    commit: ObjectId,
    /// Its newest commit that trunk has under another id, after a rebase or a squash.
    landed_commit: Option<ObjectId>,
}

struct MergedCheck<'a> {
    merger: Merger<'a>,
    actor: Actor,
    definitions: &'a [CheckDefinition<'a>],
    trunk: ObjectId,
    parts: Vec<Part>,
    /// By sorted indices into `parts`.
    results: BTreeMap<Vec<usize>, Option<FailureCause>>,
}

/// Runs `definitions` on the merge of trunk and `worktrees`.
pub fn verify_merged(
    repo: &Repo,
    effective_policy: &EffectivePolicy,
    actor: Actor,
    definitions: &[CheckDefinition],
    worktrees: &[Worktree],
) -> Result<MergedReport> {
    let trunk = effective_policy.resolve_trunk(repo)?;
    let trunk = trunk
        .local
        .or(trunk.remote)
        .ok_or_else(|| Error::repository(format!("trunk, {}, has no commit", text::quote_name(&trunk.name))))?;
    let objects = tempfile::Builder::new().prefix("gatepost-objects-").tempdir();
    let objects = objects.context(|| "cannot create a temporary directory")?;
    repo.init_temporary_object_directory(objects.path())?;
    let merger = Merger { repo, object_directory: Some(objects.path()) };
    let (mut report, mut parts) = (MergedReport::default(), Vec::new());
    for worktree in worktrees {
        match capture_worktree(merger, effective_policy, trunk, worktree) {
            Ok(part) => parts.extend(part),
            Err(error) => report.errors.push(error.with_context(&worktree.id)),
        }
    }
    report.worktrees = parts.iter().map(|part| part.worktree.clone()).collect();
    let mut check = MergedCheck { merger, actor, definitions, trunk, parts, results: BTreeMap::new() };
    let result = check.collect_failures(&mut report.failures);
    report.errors.extend(result.err());
    Ok(report)
}

/// Returns `None` if `trunk` has all the work of `worktree`.
fn capture_worktree(
    merger: Merger,
    effective_policy: &EffectivePolicy,
    trunk: ObjectId,
    worktree: &Worktree,
) -> Result<Option<Part>> {
    let repo = open_worktree(merger.repo, Some(worktree))?;
    let head = repo.read_head(&worktree.id)?.commit.ok_or_else(|| Error::repository("it has no commit yet"))?;
    let content = Content::from_worktree_with_blobs(&repo, &effective_policy.policy, merger.object_directory)?;
    content.require_committed_submodules(|_| true)?;
    let is_clean = content.tree == repo.get_tree_id(head)?;
    if is_clean && repo.is_merged(head, &[], &[trunk])? {
        return Ok(None);
    }
    let commit = if is_clean { head } else { merger.write_temporary_commit(content.tree, &[head])? };
    let commits = repo.list_commits(&[head], ExcludedHistory::Only(&[trunk]))?;
    let is_linear = commits.iter().all(|commit| commit.parents.len() == 1);
    let landed = if is_linear { commits.get(count_unlanded(&repo, &commits, trunk)?) } else { None };
    Ok(Some(Part { worktree: worktree.clone(), commit, landed_commit: landed.map(|commit| commit.id) }))
}

impl MergedCheck<'_> {
    fn collect_failures(&mut self, failures: &mut Vec<FailingSet>) -> Result<()> {
        let mut remaining: Vec<_> = (0..self.parts.len()).collect();
        while self.evaluate(&remaining)?.is_some() {
            let indices = find_smallest_failing_set(&remaining, |subset| Ok(self.evaluate(subset)?.is_some()))?;
            let worktrees = indices.iter().map(|&index| self.parts[index].worktree.clone()).collect();
            failures.extend(self.evaluate(&indices)?.map(|cause| FailingSet { worktrees, cause }));
            remaining.retain(|index| !indices.contains(index));
            if indices.is_empty() || remaining.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Returns why the merge of the parts at `indices` fails. A check that could not run is an error.
    fn evaluate(&mut self, indices: &[usize]) -> Result<Option<FailureCause>> {
        if let Some(cached) = self.results.get(indices) {
            return Ok(cached.clone());
        }
        let parts: Vec<_> = indices.iter().map(|&index| &self.parts[index]).collect();
        let cause = match self.merge_parts(&parts)? {
            Merge::Conflict(files) => Some(FailureCause::Conflict(files)),
            Merge::Tree(tree) => self.check_tree(&parts, tree)?.map(FailureCause::Check),
        };
        self.results.insert(indices.to_vec(), cause.clone());
        Ok(cause)
    }

    fn merge_parts(&self, parts: &[&Part]) -> Result<Merge> {
        let (mut commit, mut tree) = (self.trunk, self.merger.repo.get_tree_id(self.trunk)?);
        for part in parts {
            if let Some(landed_commit) = part.landed_commit {
                // As the merge base, it keeps the landed changes from being merged a second time.
                commit = self.merger.write_temporary_commit(tree, &[commit, landed_commit])?;
            }
            match self.merger.merge_commits(commit, part.commit)? {
                Merge::Tree(merged) => tree = merged,
                conflict => return Ok(conflict),
            }
            commit = self.merger.write_temporary_commit(tree, &[commit, part.commit])?;
        }
        Ok(Merge::Tree(tree))
    }

    fn check_tree(&self, parts: &[&Part], tree: ObjectId) -> Result<Option<CheckFailure>> {
        let Merger { repo, object_directory } = self.merger;
        object_directory.map_or(Ok(()), |directory| repo.import_private_trees(directory))?;
        let names: String = parts.iter().map(|part| format!(" + {}", part.worktree.id)).collect();
        console::print_stderr(format_args!("gatepost: checking trunk{names}"));
        let worktrees = parts.iter().map(|part| part.worktree.clone()).chain(repo.find_primary()).collect();
        let run = CheckRun { repo, actor: self.actor, worktrees, object_directory };
        match run.find_failure(self.definitions.iter().copied(), &Content::from_tree(Source::Revision(tree), tree)) {
            Some(CheckFailure { check, description, is_verdict: false, output }) => {
                console::forward_to_stderr(output.as_bytes());
                Err(Error::new(format!("on trunk{names}, the check {check} {description}")))
            }
            failure => Ok(failure),
        }
    }
}
