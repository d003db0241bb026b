//! The `claim` gate checks a commit's subject: each work item that it names must be claimed by the worktree.
//!
//! It fails closed. It cannot see a commit that names no item, or a claim forced from another machine since this clone
//! last contacted the remote. Merges, cherry-picks and reverts reuse other commits' subjects, and pass.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use gatepost_coord::claims::{ClaimKey, Claims};
use gatepost_coord::owner::OwnerLocation;
use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_policy::Policy;
use gatepost_repo::{ObjectId, Repo};
use gatepost_verdict::{Actor, Finding, FindingLocation, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::RepositoryContext;
use crate::gate::GateChecks;
use crate::output::GateOutput;
use crate::rule_test::{CommitAttempt, Policies, Precondition, RuleTest, SEQUENCE_NAME, TestCase};

/// The maximum number of work items that are checked in one subject.
const MAX_ITEMS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    Unclaimed,
    Taken,
}

pub(crate) struct ClaimGate;

impl GateChecks for ClaimGate {
    fn check_commit_message(&self, context: &RepositoryContext, message: &[u8]) -> GateOutput {
        GateOutput::collect(|output| check_message(context, output, message))
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

fn is_configured(policy: &Policy) -> bool {
    !(policy.sequences.is_empty() && policy.claim_patterns.is_empty())
}

fn check_message(context: &RepositoryContext, output: &mut GateOutput, message: &[u8]) -> Result<()> {
    let RepositoryContext { repo, effective_policy, .. } = *context;
    let (policy, mut findings) = (&effective_policy.policy, Vec::new());
    if !is_configured(policy) {
        return Ok(());
    }
    let claims = Claims::new(repo, effective_policy);
    for key in extract_work_items(policy, &extract_subject(message)).into_iter().take(MAX_ITEMS) {
        let (rule, message, subcommand) = match claims.find_claim(&key)? {
            Some(status) if status.owner_location == OwnerLocation::Here => continue,
            None => (Rule::Unclaimed, format!("the subject names {key}, which nobody has claimed"), "take"),
            Some(status) if status.owner_location == OwnerLocation::Gone => {
                (Rule::Taken, status.to_string(), "take --force")
            }
            Some(status) => (Rule::Taken, status.to_string(), "list"),
        };
        let operand = if subcommand == "list" { String::new() } else { format!(" {}", key.to_shell_arguments()) };
        findings.push(Finding {
            rule: RuleId::new(Gate::Claim, rule),
            severity: Severity::Deny,
            location: FindingLocation::from_path(RepoPath::new("commit message")),
            message,
            suggested_command: Some(format!("gatepost claim {subcommand}{operand}")),
            fingerprint: None,
        });
    }
    let list_parents = || repo.list_commit_sources(|| effective_policy.resolve_trunk(repo));
    if !(findings.is_empty() || is_replaying_commits(repo)? || is_only_docs(repo, policy, &list_parents()?)?) {
        output.findings = findings;
    }
    Ok(())
}

fn is_replaying_commits(repo: &Repo) -> Result<bool> {
    Ok(repo.location().worktree().is_some_and(|worktree| worktree.has_operation_in_progress())
        || !repo.list_squashed_commits()?.is_empty())
}

/// With nothing staged, the commit most likely rewords HEAD, so HEAD's changes are checked.
fn is_only_docs(repo: &Repo, policy: &Policy, parents: &[ObjectId]) -> Result<bool> {
    let staged = repo.diff_index(parents)?;
    let reworded = parents.first().filter(|_| staged.changes_from_all_parents().next().is_none());
    let delta = reworded.map_or(Ok(staged), |&head| repo.diff_against_parents(head))?;
    Ok(delta
        .changes_from_all_parents()
        .all(|change| policy.is_doc(&change.path) || !policy.covers_path(Gate::Claim, &change.path)))
}

/// Returns the subject as git defines it: the first paragraph, joined into one line.
fn extract_subject(message: &[u8]) -> String {
    let lines = message.lines().map(<[u8]>::trim_ascii).skip_while(|line| line.is_empty());
    bstr::join(" ", lines.take_while(|line| !line.is_empty())).to_str_lossy().into_owned()
}

fn extract_work_items(policy: &Policy, subject: &str) -> BTreeSet<ClaimKey> {
    let is_word_character = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let numbered = subject.match_indices('#').filter_map(|(offset, _)| {
        let name = subject[..offset].trim_end().rsplit(|character| !is_word_character(character)).next()?;
        let number = subject[offset + 1..].split(|character: char| !character.is_alphanumeric()).next()?;
        let is_sequence =
            policy.sequences.keys().any(|sequence_name| sequence_name.as_str().eq_ignore_ascii_case(name));
        (is_sequence && number.parse::<u64>().is_ok()).then(|| format!("{name}#{number}"))
    });
    let matched = policy.claim_patterns.iter().flat_map(|pattern| pattern.find_all(subject)).map(str::to_owned);
    numbered.chain(matched).filter_map(|item| item.parse().ok()).collect()
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let commit = |number: u32, file: &str, precondition| {
        CommitAttempt::new(&format!("{SEQUENCE_NAME} #{number}: change"), &[file]).with_precondition(precondition)
    };
    let claimed = |number: u32, is_own_worktree| Precondition::Claim {
        key: format!("{SEQUENCE_NAME}#{number}"),
        is_own_worktree,
    };
    let test_case = match rule {
        _ if !is_configured(&policies.person.policy) => {
            TestCase::NotApplicable("the policy names no work items".to_owned())
        }
        Rule::Unclaimed => TestCase::CommitAttempts {
            violation: commit(1, "code.txt", Precondition::Nothing),
            negative_control: commit(1, "notes.md", Precondition::Nothing),
        },
        Rule::Taken => TestCase::CommitAttempts {
            violation: commit(2, "code.txt", claimed(2, false)),
            negative_control: commit(3, "code.txt", claimed(3, true)),
        },
    };
    RuleTest { rule: RuleId::new(Gate::Claim, rule), actor: Actor::Person, severity: Severity::Deny, test_case }
}
