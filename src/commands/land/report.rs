//! What `gatepost land` prints, and how it exits.

use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_landing::{Outcome, Request, Status};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;
use gatepost_verdict::log::{Entry, Event};
use gatepost_worktrees::remove::RemovalReport;
use serde::Serialize;

use super::push::PushReport;
use crate::commands::{combine_exits, report_problems, worktree_report};

pub(super) const LOG_SOURCE: &str = "land";

#[derive(Serialize)]
pub(super) struct BranchReport {
    #[serde(flatten)]
    pub request: Request,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub removal: Option<RemovalReport>,
}

impl BranchReport {
    pub fn new(request: Request, outcome: Outcome) -> Self {
        Self { request, outcome, removal: None }
    }

    fn format_headline(&self) -> String {
        let verb = match self.outcome.status {
            Status::Landed => "landed",
            Status::AlreadyLanded => "nothing to land for",
            Status::WouldLand => "would land",
            _ => "cannot land",
        };
        format!("{verb} {}: {}", self.request, self.outcome.message)
    }

    pub fn format_notification(&self) -> String {
        let suggested_command = self.outcome.suggested_command.iter().map(|command| format!("next: {command}"));
        let parts = [self.format_headline()].into_iter().chain(self.outcome.notes.clone()).chain(suggested_command);
        format!("gatepost land: {}", parts.collect::<Vec<_>>().join("; "))
    }

    /// Returns `None` if the branch is on trunk.
    pub fn build_log_entry(&self, location: &Location) -> Option<Entry> {
        let Outcome { status, rules, files, check, .. } = &self.outcome;
        let event = if *status == Status::Unknown { Event::Unknown } else { Event::Refused };
        let check = check.as_ref().map(|check| format!(" ({check})")).unwrap_or_default();
        let entry = Entry {
            rules: rules.clone(),
            worktree: self.request.worktree.clone().unwrap_or_else(|| location.worktree_id()),
            ..Entry::new(event, self.request.actor, LOG_SOURCE, location)
        };
        let reason = format!("branch {}: {status}{check}", self.request);
        (!status.is_on_trunk()).then(|| entry.with_paths(files.clone()).with_reason(&reason))
    }

    fn print(&self) {
        let Outcome { output, notes, suggested_command, .. } = &self.outcome;
        console::print_stdout(self.format_headline());
        output
            .lines()
            .chain(notes.iter().map(String::as_str))
            .for_each(|line| console::print_stdout(format_args!("  {line}")));
        suggested_command.iter().for_each(|command| console::print_stdout(format_args!("next: {command}")));
        self.removal.iter().for_each(worktree_report::print_report_with_override);
    }
}

#[derive(Default, Serialize)]
pub(super) struct LandingReport {
    pub branches: Vec<BranchReport>,
    pub push: Option<PushReport>,
    pub unknown: Vec<Error>,
}

impl LandingReport {
    pub fn print(&self, json: bool) -> Result<Exit> {
        if json {
            console::print_json(self)?;
        } else {
            self.branches.iter().for_each(BranchReport::print);
            self.push.iter().for_each(|push| console::print_stdout(&push.message));
        }
        let landings = self.branches.iter().map(|branch| branch.outcome.status.to_exit());
        let removals = self.branches.iter().flat_map(|branch| &branch.removal).map(worktree_report::get_removal_exit);
        let others = self.push.iter().map(|push| push.exit).chain([report_problems(&self.unknown)]);
        Ok(combine_exits(landings.chain(removals).chain(others)))
    }
}
