//! Runs the rule tests that first need a claim, number or scope in the scratch repository.

use gatepost_coord::claims::{Claims, ForceMode};
use gatepost_coord::numbers::NumberAllocator;
use gatepost_coord::scope::Scope;
use gatepost_core::{Error, Result};
use gatepost_gates::rule_test::{CommitAttempt, Precondition, RuleTest, TestCase};
use gatepost_policy::{EffectivePolicy, Glob, Globs};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};
use gatepost_verdict::Actor;

use super::{HookResult, ScratchRepository, TestOutcome};

pub(super) fn run_tests(scratch: &ScratchRepository, rule_tests: &[&RuleTest]) -> Result<Vec<TestOutcome>> {
    let mut outcomes = Vec::new();
    for rule_test in rule_tests {
        if let TestCase::CommitAttempts { violation, negative_control } = &rule_test.test_case {
            let commit = |attempt| attempt_commit(scratch, attempt, rule_test.actor);
            outcomes.push(TestOutcome { violation: commit(violation)?, negative_control: commit(negative_control)? });
        }
    }
    Ok(outcomes)
}

fn attempt_commit(scratch: &ScratchRepository, attempt: &CommitAttempt, actor: Actor) -> Result<HookResult> {
    let root = &scratch.attempt_test_root;
    let worktree = Worktree { id: Default::default(), root: root.clone(), git_dir: root.join(".git") };
    Scope::clear(&worktree)?;
    establish_precondition(scratch, &worktree, &attempt.precondition)?;
    scratch.stage_files(root, &Vec::from_iter(&attempt.files))?;
    scratch.run_hooked_command(
        scratch.git(root).args(["commit", "--quiet", "--allow-empty", "-m", &attempt.subject]),
        actor,
    )
}

fn establish_precondition(scratch: &ScratchRepository, worktree: &Worktree, precondition: &Precondition) -> Result<()> {
    let mut root = worktree.root.clone();
    if let Precondition::Claim { is_own_worktree: false, .. } = precondition {
        root.set_file_name("claimant");
        scratch.git(&worktree.root).args(["worktree", "add", "--quiet", "--detach"]).arg(&root).run()?;
    }
    let repo = Repo::open(Location::discover_or_fail(Some(&root))?)?;
    let effective_policy = EffectivePolicy::load(&repo, Actor::Person)?;
    match precondition {
        Precondition::Nothing => Ok(()),
        Precondition::Scope(globs) => set_scope(worktree, globs),
        Precondition::Claim { key, .. } => Claims::new(&repo, &effective_policy)
            .acquire_claim(&key.parse().map_err(Error::new)?, None, ForceMode::Never)
            .map(drop),
        Precondition::Number(number) => effective_policy.policy.sequences.iter().try_for_each(|(name, sequence)| {
            NumberAllocator::new(&repo, &effective_policy, name, sequence)
                .allocate_exact(*number, None)?
                .map_err(Error::new)
        }),
    }
}

pub(super) fn set_scope(worktree: &Worktree, globs: &[&str]) -> Result<()> {
    let globs = globs.iter().map(|&glob| Glob::try_from(glob.to_owned()).map_err(Error::new)).collect::<Result<_>>()?;
    Scope::from_globs(Globs(globs), Actor::Person).store(worktree)
}
