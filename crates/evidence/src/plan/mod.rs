//! Validates that a plan's steps are feasible. Never executes anything in the plan.

mod file;
mod glob_intersection;
mod graph;
mod overlap;
mod requirements;

use std::fmt;

pub use file::{Plan, Step, StepId};
use gatepost_clients::actor;
use gatepost_coord::holds::Holds;
use gatepost_core::{Error, Result, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_verdict::Exit;
use graph::DependencyGraph;
use requirements::RequirementChecker;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pass,
    /// Reported, but not blocking.
    Unverified,
    Blocked,
}

/// What a finding is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Id,
    Dependency,
    Check,
    Output,
    Overlap,
    Held,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub step: StepId,
    pub status: Status,
    pub kind: Kind,
    /// The check, output, step or path, as the plan or the repository spells it.
    pub subject: String,
    pub message: String,
}

impl Finding {
    fn new(step: &Step, kind: Kind, subject: impl Into<String>, (status, message): (Status, String)) -> Self {
        Self { step: step.id.clone(), status, kind, subject: subject.into(), message }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, status, kind, subject, message } = self;
        write!(f, "{status:<10}  step {step}: {kind} {}: {message}", text::quote_name(subject))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Assessment {
    pub findings: Vec<Finding>,
    pub unknown: Vec<Error>,
}

impl Assessment {
    pub fn from_plan(plan: &Plan, repo: &Repo, effective_policy: &EffectivePolicy) -> Result<Self> {
        let (graph, requirements) =
            (DependencyGraph::from_plan(plan), RequirementChecker::at_head(repo, effective_policy)?);
        let mut assessment = Self { findings: graph.find_errors(), unknown: Vec::new() };
        for (index, step) in plan.steps.iter().enumerate() {
            let dependencies: Vec<_> = graph.transitive_dependencies(index).collect();
            for check in &step.checks {
                assessment.findings.push(Finding::new(
                    step,
                    Kind::Check,
                    check,
                    requirements.validate_check(check, step, &dependencies),
                ));
            }
            for output in &step.outputs {
                let verdict = requirements.validate_output(output, step, &dependencies)?;
                assessment.findings.push(Finding::new(step, Kind::Output, output, verdict));
            }
        }
        assessment.findings.extend(overlap::find_overlaps(plan, &graph, &repo.list_tracked_paths()?));
        assessment.add_holds(plan, repo);
        Ok(assessment)
    }

    fn add_holds(&mut self, plan: &Plan, repo: &Repo) {
        let holds = Holds::new(repo);
        let own_key = actor::find_current_session(holds.session_list(), repo.location()).map(|entry| &entry.key);
        for entry in
            holds.session_list().entries.iter().filter(|entry| Some(&entry.key) != own_key && entry.is_active())
        {
            let held = holds.list_held_paths(entry).map_err(|error| self.unknown.push(error)).unwrap_or_default();
            for (worktree, path) in held {
                let verdict = (Status::Unverified, format!("{} holds this file in {worktree}", entry.session));
                let writers = plan.steps.iter().filter(|step| step.allowed_writes.matches(&path));
                let subject = String::from_utf8_lossy(path.as_bytes());
                self.findings.extend(writers.map(|step| Finding::new(step, Kind::Held, &*subject, verdict.clone())));
            }
        }
        self.unknown.extend(holds.list_errors());
    }

    pub fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    pub fn exit_status(&self) -> Exit {
        match (self.count(Status::Blocked), self.unknown.len()) {
            (0, 0) => Exit::Clean,
            (0, _) => Exit::Unknown,
            _ => Exit::Refused,
        }
    }
}
