//! `gatepost sessions`.

use gatepost_console as console;
use gatepost_coord::holds::Holds;
use gatepost_coord::process::Liveness;
use gatepost_core::{Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit};
use gatepost_worktrees::transcripts::{Transcript, Transcripts};

use super::worktree_report::report_refusal;
use super::{open_current_repo, report_problems, run_if_person};

#[derive(clap::Args)]
pub struct Sessions {
    /// Only transcripts stored under a directory other than the primary's
    #[arg(long)]
    relocated: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Move this transcript to the primary's directory, so that it can be resumed there
    #[arg(long, value_name = "ID", conflicts_with_all = ["relocated", "json"])]
    rehome: Option<String>,
    /// With --rehome, only print what would be moved
    #[arg(long, requires = "rehome")]
    dry_run: bool,
    /// End a session whose container or machine no longer exists; for a person only
    #[arg(long, value_name = "ID", conflicts_with_all = ["relocated", "json", "rehome"])]
    end: Option<String>,
}

impl Sessions {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        if let Some(id) = &self.end {
            return run_if_person(repo.location(), "end a session", || end_session(&repo, id));
        }
        let mut transcripts = Transcripts::load_for_repo(&repo)?;
        if let Some(id) = &self.rehome {
            return move_transcript(&transcripts, id, self.dry_run);
        }
        transcripts.entries.retain(|transcript| transcript.relocated || !self.relocated);
        if self.json {
            console::print_json(&transcripts.entries)?;
        } else if transcripts.entries.is_empty() {
            console::print_stdout("There is no such transcript.");
        } else {
            transcripts.entries.iter().map(format_transcript).for_each(console::print_stdout);
        }
        Ok(report_problems(&transcripts.read_errors))
    }
}

fn end_session(repo: &Repo, id: &str) -> Result<Exit> {
    let holds = Holds::new(repo);
    let session_entry = super::hold::find_session(&holds, id)?;
    if session_entry.liveness() == Liveness::Live {
        console::print_stderr(format_args!("gatepost: {} is running; exit its client instead", session_entry.session));
        return Ok(Exit::Refused);
    }
    holds.dismiss_process(&session_entry.session.process)?;
    console::print_stdout(format_args!("ended {}", session_entry.session));
    Entry::new(Event::Released, Actor::Person, "session", repo.location()).append(&repo.state()).map(|()| Exit::Clean)
}

fn format_transcript(transcript: &Transcript) -> String {
    let live = if transcript.live { ", live" } else { "" };
    let relocation = if transcript.relocated {
        format!(", relocated to {}", text::escape_and_truncate(&transcript.file.0, 400))
    } else {
        String::new()
    };
    format!(
        "{}  written {}{live}{relocation}",
        text::escape_and_truncate(&transcript.id, 80),
        transcript.written.format_age()
    )
}

fn move_transcript(transcripts: &Transcripts, id: &str, is_dry_run: bool) -> Result<Exit> {
    match transcripts.plan_move(id) {
        Err(refusal) => return Ok(report_refusal(refusal)),
        Ok(None) => console::print_stdout("that transcript is filed under the primary already"),
        Ok(Some(planned)) => {
            let verb = if is_dry_run { "would move" } else { planned.apply().map(|()| "moved")? };
            console::print_stdout(format_args!(
                "{verb} {} to {}",
                text::format_path(&planned.from),
                text::format_path(&planned.to)
            ));
        }
    }
    Ok(Exit::Clean)
}
