//! `gatepost verify --merged`.

use gatepost_console as console;
use gatepost_core::Result;
use gatepost_evidence::CheckDefinition;
use gatepost_landing::merged::{self, FailingSet, FailureCause, MergedReport};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_verdict::{Actor, Exit};
use serde_json::{Value, json};

use super::notify::Notifier;
use super::{combine_exits, report_problems, require_worktree};

pub(super) struct VerifyMerged<'a> {
    pub repo: &'a Repo,
    pub effective_policy: &'a EffectivePolicy,
    pub actor: Actor,
    pub definitions: &'a [CheckDefinition<'a>],
}

impl VerifyMerged<'_> {
    pub fn run(&self, names: &[String], json: bool) -> Result<Exit> {
        let worktrees = self.select_worktrees(names)?;
        let mut report =
            merged::verify_merged(self.repo, self.effective_policy, self.actor, self.definitions, &worktrees)?;
        let notifier = Notifier::new(self.repo, self.actor);
        for failure in &report.failures {
            let text = format!("gatepost verify --merged: {failure}");
            report
                .errors
                .extend(failure.worktrees.iter().flat_map(|worktree| notifier.notify_sessions(&worktree.id, &text)));
        }
        if json {
            let failures: Vec<_> = report.failures.iter().map(to_json).collect();
            let ids = Vec::from_iter(report.worktrees.iter().map(|worktree| &worktree.id));
            console::print_json(&json!({ "worktrees": ids, "failures": failures, "unknown": report.errors }))?;
        } else {
            print_report(&report);
        }
        Ok(combine_exits(report.failures.iter().map(|_| Exit::Refused).chain([report_problems(&report.errors)])))
    }

    /// Returns the worktrees in `names`, or all that are on disk.
    fn select_worktrees(&self, names: &[String]) -> Result<Vec<Worktree>> {
        let named = names.iter().map(|name| require_worktree(self.repo, name)).collect::<Result<Vec<_>>>()?;
        let should_include = |worktree: &&Worktree| {
            if names.is_empty() { worktree.root.join(".git").exists() } else { named.contains(worktree) }
        };
        Ok(self.repo.worktrees()?.iter().filter(should_include).cloned().collect())
    }
}

fn print_report(report: &MergedReport) {
    for failure in &report.failures {
        console::print_stdout(failure);
        if let FailureCause::Check(check) = &failure.cause {
            check.output.lines().for_each(|line| console::print_stdout(format_args!("  {line}")));
        }
    }
    if report.failures.is_empty() && report.errors.is_empty() {
        let names: String = report.worktrees.iter().map(|worktree| format!(" + {}", worktree.id)).collect();
        console::print_stdout(format_args!("every check passes on trunk{names}"));
    }
}

fn to_json(failure: &FailingSet) -> Value {
    let (conflicts, check) = match &failure.cause {
        FailureCause::Conflict(files) => (&files[..], None),
        FailureCause::Check(check) => (&[][..], Some(check)),
    };
    json!({
        "worktrees": Vec::from_iter(failure.worktrees.iter().map(|worktree| &worktree.id)),
        "message": failure.to_string(),
        "conflicts": conflicts,
        "check": check.map(|check| &check.check),
        "output": check.map(|check| &check.output),
    })
}
