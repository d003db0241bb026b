//! The `collision` gate checks an agent's write against what other sessions have changed in the same file.
//!
//! It fails open, with a notice. It cannot see other clones, a semantic conflict between different lines, or who made a
//! change in the primary that no hook saw. The lines that `sed -i` or a redirection will change are mostly unknown.

mod rule_tests;

use gatepost_coord::holds::{FileHolders, Holder};
use gatepost_coord::session::Session;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_coord::task::Task;
use gatepost_coord::visibility;
use gatepost_core::lines::LineSet;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, text};
use gatepost_policy::CollisionScope;
use gatepost_repo::location::Worktree;
use gatepost_repo::{Content, WorkingFile};
use gatepost_verdict::{FindingLocation, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentEvent, GateChecks, HeldWrite};
use crate::output::GateOutput;
use crate::output::PendingFinding;
use crate::prediction::{PlannedWrite, compute_added_lines, compute_changed_lines};
use crate::rule_test::Policies;
use crate::rule_test::RuleTest;
use rule_tests::build_rule_test;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    HeldFile,
    SameLines,
    Overlap,
}

pub(crate) struct CollisionGate;

impl GateChecks for CollisionGate {
    fn check_holders(&self, context: &GateContext, write: &HeldWrite, holders: &FileHolders) -> GateOutput {
        GateOutput::collect(|output| {
            let mut check = WriteCheck { context, worktree: write.worktree, path: write.path, output };
            if holders.file.worktree.id == write.worktree.id {
                check.check_same_worktree(holders);
                Ok(())
            } else {
                check.check_other_worktree(write.local_holders, write.planned, holders)
            }
        })
    }

    fn check_event(&self, context: &GateContext, event: AgentEvent) -> GateOutput {
        GateOutput::collect(|output| {
            if let AgentEvent::HeldFileChanged { worktree, path, holder } = event
                && context.policy().covers_path(Gate::Collision, path)
            {
                let message = format!("{} has uncommitted changes in this file", holder.session);
                output.pending_approval.holders.insert((holder.key.clone(), worktree.id.clone()));
                output.add_finding(
                    Severity::Deny,
                    PendingFinding::for_path(RuleId::new(Gate::Collision, Rule::HeldFile), path, message),
                );
            }
            Ok(())
        })
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

/// A write that a session is about to make.
struct WriteCheck<'a> {
    context: &'a GateContext<'a>,
    worktree: &'a Worktree,
    path: &'a RepoPath,
    output: &'a mut GateOutput,
}

impl WriteCheck<'_> {
    fn check_same_worktree(&mut self, local_holders: &FileHolders) {
        let session = self.context.session;
        let since = local_holders.held_since(session);
        for holder in list_peer_holders(local_holders, session).filter(|holder| !holder.yields_to(session, since)) {
            let message = format!("holds this file, {}", describe_change(&local_holders.file, holder));
            self.block_write(Rule::HeldFile, &local_holders.file, holder, None, &message);
        }
    }

    fn check_other_worktree(
        &mut self,
        local_holders: &FileHolders,
        planned: &PlannedWrite,
        other_holders: &FileHolders,
    ) -> Result<()> {
        let file = &other_holders.file;
        let Some(holder) = list_peer_holders(other_holders, self.context.session).next() else {
            return self.report_unheld_changes(local_holders, other_holders);
        };
        if !holder.yields_to(self.context.session, local_holders.held_since(self.context.session)) {
            let their_lines = compute_changed_lines(file).unwrap_or_default().union(&holder.reserved_lines);
            let overlap_lines = planned.find_overlapping_lines(file, &their_lines);
            let finding = if self.context.effective_policy.policy.collision == CollisionScope::File {
                Some((Rule::HeldFile, format!("holds this file, {}", describe_change(file, holder))))
            } else {
                let message = || format!("has changed {their_lines}, and this edit changes {overlap_lines} too");
                (!overlap_lines.is_empty() && !is_lock_file(self.path)).then(|| (Rule::SameLines, message()))
            };
            // The changes of a merge or rebase in progress are not the session's own, and it must be able to finish.
            if let Some((rule, message)) =
                finding.filter(|_| !planned.resolves_conflict() && !file.worktree.has_operation_in_progress())
            {
                self.block_write(rule, file, holder, overlap_lines.first(), &message);
                return Ok(());
            }
        }
        self.add_note_once(file, holder.session_entry.key.as_str(), || {
            let session = &holder.session_entry.session;
            Ok(Some(format!(
                "{session} in {} also works on this file, {}",
                describe_worktree(file),
                describe_change(file, holder)
            )))
        })
    }

    /// Reports changes to the file in another worktree that no peer holds: uncommitted, or committed and unmerged.
    fn report_unheld_changes(&mut self, local_holders: &FileHolders, other_holders: &FileHolders) -> Result<()> {
        let file = &other_holders.file;
        if file.is_changed && other_holders.holders.is_empty() && file.on_disk != local_holders.file.on_disk {
            return self.add_note_once(file, "uncommitted", || {
                let lines = compute_changed_lines(file).filter(|lines| !lines.is_empty());
                let line_suffix = lines.map(|lines| format!(" at {lines}")).unwrap_or_default();
                Ok(Some(format!(
                    "{} has uncommitted changes to this file{line_suffix}, which no live session holds",
                    describe_worktree(file)
                )))
            });
        }
        let Some(tip) = file.head.commit.filter(|_| file.head_blob != local_holders.file.head_blob) else {
            return Ok(());
        };
        let (context, path) = (self.context, self.path);
        self.add_note_once(file, "committed", || {
            let mut targets = context.effective_policy.resolve_trunk(context.repo)?.tips();
            targets.extend(local_holders.file.head.commit);
            let is_unmerged = context.repo.has_unmerged_change(file.worktree.id.as_bytes(), tip, path, &targets)?;
            Ok(is_unmerged
                .then(|| format!("{} has commits that change this file and have not landed", describe_worktree(file))))
        })
    }

    /// Adds a note, unless the session was already notified about `subject` in that worktree.
    fn add_note_once(
        &mut self,
        file: &WorkingFile,
        subject: &str,
        message: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<()> {
        let subject = bstr::join("\0", [self.path.as_bytes(), file.worktree.id.as_bytes(), subject.as_bytes()]);
        if !self.context.session.key().has_marker(&self.context.repo.state(), MarkerKind::Notified, &subject)
            && let Some(message) = message()?
        {
            let note = self.build_finding(Rule::Overlap, file, None, message).into_finding(Severity::Note);
            self.output.one_time_notes.push((subject, note));
        }
        Ok(())
    }

    fn block_write(&mut self, rule: Rule, file: &WorkingFile, holder: &Holder, line: Option<u32>, reason: &str) {
        let task = Task::load(&file.worktree).map_err(|error| self.output.errors.push(error)).unwrap_or_default();
        let task_suffix = task.map(|task| format!("; {}", task.format_as_peer_data())).unwrap_or_default();
        let message = format!("{} in {} {reason}{task_suffix}", holder.session_entry.session, describe_worktree(file));
        let finding = self.build_finding(rule, file, line, message);
        self.output.block_for_peer(
            &holder.session_entry,
            &self.worktree.id,
            finding,
            "work on something else until it has committed, or ask the person",
        );
    }

    fn build_finding(
        &self,
        rule: Rule,
        their_file: &WorkingFile,
        line: Option<u32>,
        message: String,
    ) -> PendingFinding {
        let (root, path) = (text::quote_shell_path(&their_file.worktree.root), self.path.to_shell_word());
        let subcommand = match (their_file.is_changed, their_file.head_blob) {
            (true, Some(_)) => "diff HEAD",
            (false, Some(_)) if rule == Rule::Overlap => "log -p -3",
            _ => "status --short",
        };
        let location = FindingLocation { path: self.path.clone(), line: line.map(|line| line + 1), column: None };
        PendingFinding {
            rule: RuleId::new(Gate::Collision, rule),
            location,
            message,
            suggested_command: Some(if visibility::is_hidden(&their_file.worktree) {
                format!("gatepost timeline {path}")
            } else {
                format!("git -C {root} {subcommand} -- {path}")
            }),
        }
    }
}

fn list_peer_holders<'a>(file_holders: &'a FileHolders, session: &Session) -> impl Iterator<Item = &'a Holder> {
    file_holders.holders.iter().filter(|holder| holder.session_entry.session.is_peer_of(session))
}

fn describe_worktree(file: &WorkingFile) -> String {
    format!("{} on {}", file.worktree.id, file.head)
}

fn describe_change(file: &WorkingFile, holder: &Holder) -> String {
    let lines: Option<LineSet> = compute_changed_lines(file).map(|lines| lines.union(&holder.reserved_lines));
    match (&file.in_head, &file.on_disk, lines) {
        (Content::Absent, ..) => "which is new there".to_owned(),
        (_, Content::Absent, _) if file.is_changed => "which it has removed or renamed".to_owned(),
        (.., Some(lines)) if !lines.is_empty() => format!("at {lines}"),
        _ if file.has_mode_change && file.in_head == file.on_disk => "whose mode it has changed".to_owned(),
        (.., Some(_)) if file.is_changed => format!("adding {}", compute_added_lines(file)),
        _ => "at lines that cannot be told".to_owned(),
    }
}

/// Whether `path` is a dependency lock file, which a tool rewrites entirely and regenerates after a merge.
fn is_lock_file(path: &RepoPath) -> bool {
    let suffixes = [
        ".lock",
        ".lockfile",
        ".lock.json",
        ".lock.hcl",
        "-lock.json",
        "-lock.yaml",
        "shrinkwrap.json",
        "go.sum",
        "Package.resolved",
    ];
    suffixes.iter().any(|suffix| path.file_name().ends_with(suffix.as_bytes()))
}
