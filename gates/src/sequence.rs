//! The `sequence` gate checks the numbered files that a change adds or renames: the number must be free, allocated to
//! this worktree, and have its row in the index file.
//!
//! It fails closed. It cannot see another clone's unpushed files unless the policy names a remote for coordination.

use std::collections::BTreeSet;

use gatepost_coord::numbers::{FilesByNumber, NumberAllocator};
use gatepost_coord::owner::OwnerLocation;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::{EffectivePolicy, Number, Sequence, SequenceName};
use gatepost_repo::{Delta, ExcludedHistory, Kind, ObjectId, Repo};
use gatepost_verdict::{Actor, Finding, FindingLocation, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::{PushContext, RepositoryContext};
use crate::gate::GateChecks;
use crate::output::GateOutput;
use crate::rule_test::{CommitAttempt, Policies, Precondition, RuleTest, SEQUENCE_NAME, TestCase};

const MAX_REFLOG_ENTRIES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Taken,
    Unallocated,
    Unindexed,
}

pub(crate) struct SequenceGate;

impl GateChecks for SequenceGate {
    fn check_commit(&self, context: &RepositoryContext, parents: &[ObjectId]) -> GateOutput {
        GateOutput::collect(|output| {
            let RepositoryContext { repo, effective_policy, .. } = *context;
            if effective_policy.policy.sequences.is_empty() {
                return Ok(());
            }
            let merge_targets = effective_policy.resolve_trunk(repo)?.tips();
            let delta = repo.diff_index(parents)?;
            SequenceCheck { repo, effective_policy, delta, parents, merge_targets, is_local: true }.evaluate(output)
        })
    }

    /// Checks for duplicates only, since allocations are not available in every clone.
    fn check_commit_range(&self, context: &RepositoryContext, from: ObjectId, to: ObjectId) -> GateOutput {
        GateOutput::collect(|output| {
            let RepositoryContext { repo, effective_policy, .. } = *context;
            if effective_policy.policy.sequences.is_empty() {
                return Ok(());
            }
            let parents =
                &repo.find_boundary_commits(to, &repo.list_commits(&[to], ExcludedHistory::Only(&[from]))?)?;
            let (delta, merge_targets) = (repo.diff_commit(to, parents)?, vec![from]);
            SequenceCheck { repo, effective_policy, delta, parents, merge_targets, is_local: false }.evaluate(output)
        })
    }

    fn check_pushed_commits(&self, push: &PushContext) -> GateOutput {
        GateOutput::collect(|output| check_pushed_commits(push, output))
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

/// Finds the duplicate numbers that `push` adds to a branch. A rebase creates them without running a commit hook.
fn check_pushed_commits(push: &PushContext, output: &mut GateOutput) -> Result<()> {
    let (repo, effective_policy) = (push.repo, push.effective_policy);
    let has_sequences = !effective_policy.policy.sequences.is_empty();
    let branch_updates =
        push.updates.iter().filter(|update| has_sequences && update.destination.starts_with(b"refs/heads/"));
    for tip in branch_updates.filter_map(|update| update.new).collect::<BTreeSet<_>>() {
        let parents = &repo.find_boundary_commits(tip, push.list_unpublished_commits()?)?;
        // A first push has no parents, and its duplicates may be of any age.
        if !parents.is_empty() {
            let delta = repo.diff_commit(tip, parents)?;
            SequenceCheck { repo, effective_policy, delta, parents, merge_targets: Vec::new(), is_local: false }
                .evaluate(output)?;
        }
    }
    Ok(())
}

struct SequenceCheck<'a> {
    repo: &'a Repo,
    effective_policy: &'a EffectivePolicy,
    delta: Delta,
    parents: &'a [ObjectId],
    /// The commits that the change will be merged with.
    merge_targets: Vec<ObjectId>,
    is_local: bool,
}

/// One sequence before and after a change.
struct SequenceState<'a> {
    name: &'a SequenceName,
    sequence: &'a Sequence,
    allocator: NumberAllocator<'a>,
    /// In each parent.
    before: Vec<FilesByNumber>,
    after: FilesByNumber,
    in_merge_targets: FilesByNumber,
}

impl SequenceCheck<'_> {
    fn evaluate(&self, output: &mut GateOutput) -> Result<()> {
        let policy = &self.effective_policy.policy;
        for (name, sequence) in &policy.sequences {
            let changes = self.delta.per_parent.first().into_iter().flatten();
            let changes: Vec<_> =
                changes.filter_map(|change| Some((sequence.parse_file_number(&change.path)?, change))).collect();
            let mut added = changes
                .iter()
                .filter(|(_, change)| change.old.is_none() && policy.covers_path(Gate::Sequence, &change.path))
                .peekable();
            if added.peek().is_none() {
                continue;
            }
            let allocator = NumberAllocator::new(self.repo, self.effective_policy, name, sequence);
            let before = self
                .parents
                .iter()
                .map(|&parent| allocator.list_committed_files([parent]))
                .collect::<Result<Vec<_>>>()?;
            let mut after = before.first().cloned().unwrap_or_default();
            for (number, change) in &changes {
                let files = after.entry(*number).or_default();
                if change.new.is_some() {
                    files.insert(change.path.clone())
                } else {
                    files.remove(&change.path)
                };
            }
            let sequence_state = SequenceState {
                name,
                sequence,
                in_merge_targets: allocator.list_committed_files(self.merge_targets.iter().copied())?,
                allocator,
                before,
                after,
            };
            let rows = self.read_index_rows(sequence)?;
            for (number, change) in added {
                let violations = self.find_violations(&sequence_state, *number, &change.path, rows.as_ref())?;
                output.findings.extend(violations.into_iter().map(|(rule, message, suggested_command)| Finding {
                    rule: RuleId::new(Gate::Sequence, rule),
                    severity: Severity::Deny,
                    location: FindingLocation::from_path(change.path.clone()),
                    message,
                    suggested_command,
                    fingerprint: None,
                }));
            }
        }
        Ok(())
    }

    fn find_violations(
        &self,
        sequence_state: &SequenceState,
        number: Number,
        path: &RepoPath,
        rows: Option<&IndexRows>,
    ) -> Result<Vec<Violation>> {
        let (formatted_number, alloc_command) =
            (sequence_state.sequence.format_number(number), format!("gatepost alloc {}", sequence_state.name.as_str()));
        let report_taken = |reason: String| {
            Ok(vec![(
                Rule::Taken,
                format!("number {formatted_number} {reason}; give this file a new one"),
                Some(alloc_command.clone()),
            )])
        };
        let empty_set = BTreeSet::new();
        let (files_before, files_after) = (
            sequence_state.before.iter().filter_map(|files_by_number| files_by_number.get(&number)),
            sequence_state.after.get(&number).unwrap_or(&empty_set),
        );
        // Duplicates that a parent already had are not caused by this change, even if it renames one.
        let max_count_before = files_before.clone().map(BTreeSet::len).max().unwrap_or(0);
        let in_merge_targets =
            sequence_state.in_merge_targets.get(&number).filter(|_| max_count_before == 0).unwrap_or(&empty_set);
        let duplicates = files_after
            .iter()
            .filter(|_| files_after.len() > max_count_before)
            .chain(in_merge_targets.iter().filter(|_| !in_merge_targets.contains(path)));
        if let Some(duplicate) = duplicates.into_iter().find(|other| *other != path) {
            return report_taken(format!("is also that of {duplicate}"));
        }
        let mut violations = Vec::new();
        if !self.is_local || files_before.into_iter().any(|files| files.contains(path)) {
            return Ok(violations);
        }
        if max_count_before == 0 {
            let owner = sequence_state.allocator.find_allocation(number)?.map(|allocation| allocation.owner);
            match owner
                .map(|owner| owner.locate(self.repo).map(|owner_location| (owner, owner_location)))
                .transpose()?
            {
                Some((_, OwnerLocation::Here | OwnerLocation::Gone)) => {}
                // A file that a branch already has was checked there, and is only being copied over.
                _ if sequence_state
                    .allocator
                    .list_committed_files(
                        sequence_state.allocator.list_all_tips()?.into_iter().chain(self.list_recent_heads()?),
                    )?
                    .get(&number)
                    .is_some_and(|files| files.contains(path)) => {}
                Some((owner, owner_location)) => {
                    return report_taken(format!("was allocated to {}", owner.describe(owner_location)));
                }
                None => {
                    let message = format!(
                        "number {formatted_number} was not allocated here, so another worktree may pick it too"
                    );
                    violations.push((
                        Rule::Unallocated,
                        message,
                        Some(format!("{alloc_command} --number {}", number.0)),
                    ));
                }
            }
        }
        if let Some((index, _)) = rows.filter(|(_, rows)| !rows.contains(&number)) {
            violations.push((
                Rule::Unindexed,
                format!("{index} has no row for {formatted_number}; add one and stage it"),
                None,
            ));
        }
        Ok(violations)
    }

    /// Lists the recent commits in HEAD's reflog, such as the one before a `reset --soft`.
    fn list_recent_heads(&self) -> Result<Vec<ObjectId>> {
        let recent = self.repo.read_reflog_ids(b"HEAD")?.into_iter().rev().take(MAX_REFLOG_ENTRIES);
        Ok(recent.filter(|&id| self.repo.has_object(id)).collect())
    }

    /// Reads the index file as it is after the change, if the sequence has one.
    fn read_index_rows(&self, sequence: &Sequence) -> Result<Option<IndexRows>> {
        let Some(index) = sequence.index_file() else { return Ok(None) };
        let blob = match self.delta.per_parent.first().into_iter().flatten().find(|change| change.path == index) {
            Some(change) => change.new.and_then(|entry| entry.id_if_kind(Kind::File)),
            None => self.repo.find_file_blob(self.parents.first().copied(), &index)?,
        };
        let content = blob.map(|blob| self.repo.read_blob(blob)).transpose()?.unwrap_or_default();
        Ok(Some((index, sequence.parse_index_numbers(&content).into_iter().collect())))
    }
}

/// A violated rule, its message and its suggested command.
type Violation = (Rule, String, Option<String>);
type IndexRows = (RepoPath, BTreeSet<Number>);

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let add = |names: &[&str], row: u64, allocated: Option<u64>| {
        let paths: Vec<_> = names.iter().map(|name| format!("{SEQUENCE_NAME}/{name}.md")).collect();
        let attempt = CommitAttempt::new("Add a record", &paths)
            .with_file(&format!("{SEQUENCE_NAME}/index.md"), &format!("- {row}\n"));
        attempt
            .with_precondition(allocated.map_or(Precondition::Nothing, |number| Precondition::Number(Number(number))))
    };
    let sequences = &policies.person.policy.sequences;
    let test_case = match rule {
        _ if sequences.is_empty() => TestCase::NotApplicable("the policy has no sequence".to_owned()),
        Rule::Taken => TestCase::CommitAttempts {
            violation: add(&["1-a", "1-b"], 1, Some(1)),
            negative_control: add(&["2-a"], 2, Some(2)),
        },
        Rule::Unallocated => TestCase::CommitAttempts {
            violation: add(&["3-a"], 3, None),
            negative_control: add(&["template"], 3, None),
        },
        Rule::Unindexed if sequences.values().all(|sequence| sequence.index_file().is_none()) => {
            TestCase::NotApplicable("no sequence has an index file".to_owned())
        }
        Rule::Unindexed => TestCase::CommitAttempts {
            violation: add(&["4-a"], 44, Some(4)),
            negative_control: add(&["5-a"], 5, Some(5)),
        },
    };
    RuleTest { rule: RuleId::new(Gate::Sequence, rule), actor: Actor::Person, severity: Severity::Deny, test_case }
}
