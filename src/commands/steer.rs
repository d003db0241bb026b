//! `gatepost steer`.

use std::time::{Duration, Instant};

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::holds::Holds;
use gatepost_coord::notes::{self, Note, QueuedNote};
use gatepost_coord::session::Activity;
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::Exit;

use super::{find_worktree, hold, open_current_repo, report_problems};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Steer {
    /// A worktree (its name, directory or branch), a prefix of a session's id, `primary`, or `all`
    target: String,
    #[arg(allow_hyphen_values = true, value_parser = parse_note_text)]
    text: String,
    /// Wait up to this many seconds for delivery; exit 1 if the note is not delivered
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "300", value_parser = super::parse_seconds)]
    wait: Option<Duration>,
}

fn parse_note_text(argument: &str) -> std::result::Result<String, String> {
    let fits = !argument.trim().is_empty() && argument.chars().count() <= notes::MAX_NOTE_CHARS;
    if fits { Ok(argument.to_owned()) } else { Err(format!("a note has 1 to {} characters", notes::MAX_NOTE_CHARS)) }
}

impl Steer {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let (holds, location) = (Holds::new(&repo), repo.location());
        let own = actor::find_current_session(holds.session_list(), location);
        let read_exit = report_problems(&holds.session_list().read_errors);
        let mut recipients = self.find_recipients(&repo, &holds)?;
        recipients.retain(|entry| entry.is_active() && own.is_none_or(|own| own.key != entry.key));
        if recipients.is_empty() {
            console::print_stderr(format_args!(
                "gatepost: no other session is live at {}, so the note was not sent",
                text::quote_name(&self.target)
            ));
            return Ok(if read_exit == Exit::Clean { Exit::Refused } else { read_exit });
        }
        let (from, session) = (actor::detect_actor(location), own.map(|own| own.session.short_id()));
        let note = Note { from, session, worktree: location.worktree_id(), sent: Timestamp::now(), text: self.text };
        let (mut sent, mut problems) = (Vec::new(), Vec::new());
        for entry in recipients {
            match note.send(&repo.state(), &entry.key) {
                Ok(queued) => sent.push((entry, queued)),
                Err(error) => problems.push(error.with_context(&entry.session)),
            }
        }
        for (entry, _) in &sent {
            let when = if entry.get_activity() == Activity::Working {
                "at its next tool call"
            } else {
                "when its next turn begins"
            };
            console::print_stdout(format_args!(
                "queued for {}, which is {}: it reads the note {when}",
                entry.session,
                entry.get_activity()
            ));
        }
        let wait_exit = self.wait.map_or(Ok(Exit::Clean), |timeout| wait_for_delivery(sent, timeout))?;
        Ok([wait_exit, report_problems(&problems), read_exit]
            .into_iter()
            .find(|exit| *exit != Exit::Clean)
            .unwrap_or(Exit::Clean))
    }

    fn find_recipients<'a>(&self, repo: &Repo, holds: &'a Holds) -> Result<Vec<&'a SessionEntry>> {
        let entries = holds.session_list().entries.iter();
        if self.target == "all" {
            return Ok(entries.collect());
        }
        if let Some(worktree) = find_worktree(repo, &self.target)? {
            return Ok(entries.filter(|entry| entry.session.home_worktree.as_ref() == Some(&worktree.id)).collect());
        }
        let is_an_id =
            !self.target.is_empty() && entries.clone().any(|entry| entry.session.full_id().starts_with(&self.target));
        if is_an_id {
            return Ok(vec![hold::find_session(holds, &self.target)?]);
        }
        Err(Error::usage(format!("{} names no worktree and no session", text::quote_name(&self.target)))
            .hint("see `gatepost status`"))
    }
}

fn wait_for_delivery(mut sent: Vec<(&SessionEntry, QueuedNote)>, timeout: Duration) -> Result<Exit> {
    let (started, mut exit) = (Instant::now(), Exit::Clean);
    while !sent.is_empty() {
        let mut waiting = Vec::new();
        for (entry, queued) in sent {
            let is_active = SessionEntry::new(entry.session.clone()).is_active();
            if queued.is_delivered()? {
                console::print_stdout(format_args!("delivered to {}", entry.session));
            } else if is_active && started.elapsed() < timeout {
                waiting.push((entry, queued));
            } else {
                let cause = if is_active { "has not read the note yet" } else { "has ended" };
                console::print_stderr(format_args!("gatepost: {} {cause}; the note stays queued", entry.session));
                exit = Exit::Refused;
            }
        }
        sent = waiting;
        std::thread::sleep(if sent.is_empty() { Duration::ZERO } else { POLL_INTERVAL });
    }
    Ok(exit)
}
