//! The `scope` gate checks writes and commits in a worktree that has a scope, and every change to a read-only one.
//!
//! It fails open at an agent's call, and closed at the commit. It cannot see what interpreters and compiled programs
//! write until that is committed, nor a person's cherry-pick or revert. It skips ignored files unless the worktree is
//! read-only.

use std::collections::BTreeSet;

use gatepost_coord::scope::Scope;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo};
use gatepost_shell::{Action, Integration, Restore, Step};
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::{GateContext, RepositoryContext};
use crate::gate::GateChecks;
use crate::output::{GateOutput, PendingFinding};
use crate::prediction::PlannedGitCall;
use crate::rule_test::{Call, CommitAttempt, Policies, Precondition, RuleTest, TestCase};
use crate::target::{ChangeKind, FileChange, GitCallContext, get_mutating_command_name, list_committed_files};

/// The maximum number of out-of-scope paths that are evaluated for one removal or commit.
const MAX_EVALUATED_PATHS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Write,
    Commit,
    ReadOnly,
}

pub(crate) struct ScopeGate;

impl GateChecks for ScopeGate {
    fn check_file_change(&self, context: &GateContext, change: &FileChange) -> GateOutput {
        GateOutput::collect(|output| check_file_change(context, output, change))
    }

    fn check_worktree_change(&self, context: &GateContext, call: &PlannedGitCall) -> GateOutput {
        GateOutput::collect(|output| check_git_call(context, output, call.git_context, call.action))
    }

    fn check_commit(&self, context: &RepositoryContext, parents: &[ObjectId]) -> GateOutput {
        GateOutput::collect(|output| check_commit(context, output, parents))
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

fn build_finding(rule: Rule, scope: &Scope, worktree: &Worktree, path: &RepoPath) -> PendingFinding {
    let (rule, message) = match scope.is_read_only() {
        true => (Rule::ReadOnly, format!("{} is read-only", worktree.id)),
        false => (rule, format!("this is outside the scope of {}, which is {scope}", worktree.id)),
    };
    let advice = "only a person, or the session that set it, can widen the scope";
    PendingFinding::for_path(RuleId::new(Gate::Scope, rule), path, format!("{message}; {advice}"))
}

fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let Some((worktree, path)) = &change.worktree_path else { return Ok(()) };
    let Some(scope) = Scope::load(worktree)? else { return Ok(()) };
    let head = context.repo.read_head(&worktree.id)?.commit;
    let touched = match change.kind {
        _ if path.components().next() == Some(b".git") => Vec::new(),
        ChangeKind::Remove { .. } if files::get_metadata(&change.absolute_path)?.is_none() => Vec::new(),
        _ if scope.is_read_only() => vec![path.clone()],
        // Removing an untracked file only restores the state of HEAD.
        ChangeKind::Remove { .. } => list_committed_files(context.repo, head, path)?,
        _ if change.is_single_file() || !scope.allows(&path.join(b"\x01")) => vec![path.clone()],
        _ => Vec::new(),
    };
    for path in touched
        .iter()
        .filter(|path| !scope.allows(path) && context.policy().covers_path(Gate::Scope, path))
        .take(MAX_EVALUATED_PATHS)
    {
        if scope.is_read_only() || context.repo.has_path(head, path)? || !context.repo.is_ignored(worktree, path)? {
            output.add_finding(Severity::Deny, build_finding(Rule::Write, &scope, worktree, path));
        }
    }
    Ok(())
}

fn check_git_call(
    context: &GateContext,
    output: &mut GateOutput,
    git_context: &GitCallContext,
    action: &Action,
) -> Result<()> {
    let (Some(worktree), Some(command)) = (&git_context.worktree, get_mutating_command_name(action)) else {
        return Ok(());
    };
    let Some(scope) = Scope::load(worktree)? else { return Ok(()) };
    let touched = match action {
        _ if scope.is_read_only() => vec![RepoPath::new(command)],
        // Restoring from HEAD or the index undoes an out-of-scope change. Any other source writes new content.
        Action::Restore(Restore { source: Some(source), paths, .. }) => {
            git_context.list_paths_differing_from_head(source, paths)?
        }
        Action::Integrate {
            verb: Integration::CherryPick | Integration::Revert, step: Step::Start, revisions, ..
        } => git_context.list_paths_changed_by(revisions)?,
        _ => Vec::new(),
    };
    for path in touched.iter().filter(|path| !scope.allows(path) && context.policy().covers_path(Gate::Scope, path)) {
        output.add_finding(Severity::Deny, build_finding(Rule::Write, &scope, worktree, path));
    }
    Ok(())
}

fn check_commit(context: &RepositoryContext, output: &mut GateOutput, parents: &[ObjectId]) -> Result<()> {
    let (repo, policy) = (context.repo, &context.effective_policy.policy);
    let Some(worktree) = repo.location().worktree() else { return Ok(()) };
    let Some(scope) = Scope::load(&worktree)? else { return Ok(()) };
    let touched = if scope.is_read_only() {
        vec![RepoPath::new("git commit")]
    } else {
        list_authored_paths(repo, &worktree, parents)?
    };
    let outside = touched.iter().filter(|path| !scope.allows(path) && policy.covers_path(Gate::Scope, path));
    for path in outside.take(MAX_EVALUATED_PATHS) {
        let pathspec = gatepost_core::text::quote_shell_word([b":(top,literal)", path.as_bytes()].concat());
        let suggested_command = (!scope.is_read_only()).then(|| format!("git restore --staged -- {pathspec}"));
        let finding = build_finding(Rule::Commit, &scope, &worktree, path);
        output.add_finding(Severity::Deny, PendingFinding { suggested_command, ..finding });
    }
    Ok(())
}

/// Lists the staged paths, except those that a merge changes.
fn list_authored_paths(repo: &Repo, worktree: &Worktree, parents: &[ObjectId]) -> Result<Vec<RepoPath>> {
    let (head, merge_heads) = (repo.read_head(&worktree.id)?.commit, repo.read_merge_heads(&worktree.git_dir)?);
    // A cherry-pick or revert reuses existing content, but still counts as a write in this worktree.
    let is_cherry_pick_or_revert = merge_heads.is_empty()
        && worktree.has_operation_in_progress()
        && !worktree.is_rebasing()
        && repo.list_squashed_commits()?.is_empty();
    let staged = repo.diff_index(if is_cherry_pick_or_revert { head.as_slice() } else { parents })?;
    let mut changed: BTreeSet<_> = staged.changes_from_all_parents().map(|change| change.path.clone()).collect();
    for (head, theirs) in merge_heads.into_iter().filter_map(|theirs| Some((head?, theirs))) {
        if !changed.is_empty() {
            repo.list_paths_changed_by_merge(head, theirs)?.iter().for_each(|path| _ = changed.remove(path));
        }
    }
    Ok(changed.into_iter().collect())
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let scoped = |globs, command| Call::Scoped { globs, command };
    let commit = |file| CommitAttempt::new("Change", &[file]).with_precondition(Precondition::Scope(&["/inside"]));
    let test_case = match rule {
        Rule::Write => {
            TestCase::from_calls(scoped(&["/inside"], "touch inside.txt"), scoped(&["/inside"], "touch inside/new.txt"))
        }
        Rule::ReadOnly => TestCase::from_calls(scoped(&[], "git switch -c other"), scoped(&[], "git branch other")),
        Rule::Commit => {
            TestCase::CommitAttempts { violation: commit("inside.txt"), negative_control: commit("inside/new.txt") }
        }
    };
    RuleTest { rule: RuleId::new(Gate::Scope, rule), actor: Actor::Agent, severity: Severity::Deny, test_case }
}
