//! What the worktree commands print, and how they exit.

use gatepost_console as console;
use gatepost_core::{Result, text};
use gatepost_verdict::Exit;
use gatepost_worktrees::blocker::{Blocker, BlockerReason, Refusal};
use gatepost_worktrees::remove::{RemovalOutcome, RemovalReport};

pub fn report_refusal(refusal: Refusal) -> Exit {
    refusal.0.iter().for_each(|blocker| console::print_stderr(format_args!("gatepost: {blocker}")));
    format_suggested_commands(&refusal.0).for_each(console::print_stderr);
    refusal.exit_status()
}

fn format_suggested_commands(blockers: &[Blocker]) -> impl Iterator<Item = String> {
    blockers.iter().filter_map(|blocker| Some(format!("next: {}", blocker.suggested_command.as_ref()?)))
}

/// Prints `report`, and for a skipped worktree the option or command that overrides all of its blockers.
pub fn print_report_with_override(report: &RemovalReport) {
    use BlockerReason::{Dirty, Process, Protected, Recent, Session, Unlanded};
    print_report(report);
    let reasons: Vec<_> = report.assessment.blockers.iter().map(|blocker| blocker.reason).collect();
    let has_only = |expected: &[BlockerReason]| reasons.iter().all(|reason| expected.contains(reason));
    let remove_command = format!("gatepost worktree remove {}", text::quote_shell_word(&report.assessment.path.0));
    let advice = match report.outcome {
        RemovalOutcome::Skipped if has_only(&[Recent]) => "`--idle-hours 0` overrides this".to_owned(),
        RemovalOutcome::Skipped if has_only(&[Recent, Unlanded, Protected]) => {
            format!("`{remove_command}` overrides this, and keeps the commits")
        }
        RemovalOutcome::Skipped if has_only(&[Recent, Unlanded, Protected, Dirty]) => {
            format!("`{remove_command} --discard` overrides this, and saves a snapshot first")
        }
        RemovalOutcome::Skipped if reasons.contains(&Session) || reasons.contains(&Process) => {
            format!("no option overrides this; once it is no longer in use, run `{remove_command}`")
        }
        RemovalOutcome::Skipped => "no option overrides this".to_owned(),
        _ => return,
    };
    console::print_stdout(format_args!("  {advice}"));
}

pub fn print_report(report: &RemovalReport) {
    let verb = match report.outcome {
        RemovalOutcome::Removable => "would remove",
        RemovalOutcome::Removed => "removed",
        RemovalOutcome::Skipped => "skipped",
        RemovalOutcome::Failed => "failed",
    };
    print_with_verb(verb, report);
}

fn print_with_verb(verb: &str, report: &RemovalReport) {
    let assessment = &report.assessment;
    let branch = assessment.branch.as_ref().map(|branch| format!("branch {}", text::quote_name(&branch.0)));
    let details = branch.iter().cloned().chain(assessment.slot.map(|slot| format!("slot {slot}")));
    let details: String = details.map(|detail| format!(", {detail}")).collect();
    console::print_stdout(format_args!(
        "{verb} {}: {}{details}",
        text::quote_name(&assessment.name.0),
        text::escape_and_truncate(&assessment.path.0, 400)
    ));
    let mut lines: Vec<_> = assessment.blockers.iter().map(ToString::to_string).collect();
    lines.extend(report.errors.iter().map(ToString::to_string));
    if let (RemovalOutcome::Removed, Some(branch)) = (report.outcome, branch) {
        lines.push(format!("{} {branch}", if report.branch_deleted { "deleted" } else { "kept" }));
    }
    if report.claims_released > 0 {
        lines.push(format!("released {}", text::format_count(report.claims_released, "claim")));
    }
    lines.extend(report.snapshot.map(|id| format!("`gatepost undo {id}` brings it back")));
    lines.iter().for_each(|line| console::print_stdout(format_args!("  {line}")));
}

pub fn print_list(reports: &[RemovalReport], json: bool) -> Result<Exit> {
    if json {
        console::print_json(&reports)?;
    } else if reports.is_empty() {
        console::print_stdout("There is no linked worktree.");
    }
    for report in reports.iter().filter(|_| !json) {
        match report.outcome {
            RemovalOutcome::Removable => {
                print_with_verb("removable", report);
                console::print_stdout("  it has landed, and is clean, unoccupied and idle");
            }
            RemovalOutcome::Skipped => print_with_verb("kept", report),
            RemovalOutcome::Removed | RemovalOutcome::Failed => print_report(report),
        }
    }
    Ok(get_exit_status(reports))
}

fn count_outcome(reports: &[RemovalReport], outcome: RemovalOutcome) -> usize {
    reports.iter().filter(|report| report.outcome == outcome).count()
}

pub fn print_dry_run(reports: &[RemovalReport], json: bool) -> Result<Exit> {
    if json {
        console::print_json(&reports)?;
    } else {
        reports.iter().for_each(print_report_with_override);
        let (removable, total) =
            (count_outcome(reports, RemovalOutcome::Removable), text::format_count(reports.len(), "worktree"));
        console::print_stdout(format_args!("This was a dry run: --apply would remove {removable} of {total}."));
    }
    Ok(get_exit_status(reports))
}

/// Prints only the totals in text mode, because each report was already printed.
pub fn print_prune_summary(reports: &[RemovalReport], json: bool) -> Result<Exit> {
    if json {
        console::print_json(&reports)?;
    } else {
        let [removed, skipped, failed] = [RemovalOutcome::Removed, RemovalOutcome::Skipped, RemovalOutcome::Failed]
            .map(|outcome| count_outcome(reports, outcome));
        console::print_stdout(format_args!("{removed} removed, {skipped} skipped, {failed} failed"));
    }
    Ok(get_exit_status(reports))
}

pub fn print_removal(report: RemovalReport, json: bool) -> Result<Exit> {
    if json {
        console::print_json(&report)?;
    } else {
        print_report(&report);
        format_suggested_commands(&report.assessment.blockers).for_each(console::print_stdout);
    }
    Ok(get_removal_exit(&report))
}

/// For a worktree that the user named, so that skipping it is a refusal.
pub fn get_removal_exit(report: &RemovalReport) -> Exit {
    if report.outcome == RemovalOutcome::Skipped {
        Refusal(report.assessment.blockers.clone()).exit_status()
    } else {
        get_exit_status(std::slice::from_ref(report))
    }
}

/// Skipping a worktree for a known reason is not a failure of `prune`.
fn get_exit_status(reports: &[RemovalReport]) -> Exit {
    let has_errors = |report: &RemovalReport| {
        !report.errors.is_empty() || report.assessment.blockers.iter().any(Blocker::is_unknown)
    };
    if count_outcome(reports, RemovalOutcome::Failed) > 0 {
        Exit::Refused
    } else if reports.iter().any(has_errors) {
        Exit::Unknown
    } else {
        Exit::Clean
    }
}
