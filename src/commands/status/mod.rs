//! `gatepost status`.

mod checks;
mod dashboard;
mod overview;
mod page;
mod processes;
mod table;
mod view;

use std::time::{Duration, Instant};

use gatepost_console::screen::Screen;
use gatepost_console::{self as console, Stream};
use gatepost_core::Result;
use gatepost_verdict::Exit;
use serde_json::json;
use view::StatusView;

use super::{open_current_repo, report_problems};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Status {
    /// Print JSON; with --watch, one line for each change
    #[arg(long)]
    json: bool,
    /// Refresh until interrupted; on a terminal, show a dashboard that can diff, approve and undo
    #[arg(long)]
    watch: bool,
    /// List every worktree's path, branch and files, every session's holds, and the policy's sources
    #[arg(short, long)]
    verbose: bool,
}

impl Status {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        if self.watch && !self.json && !self.verbose && Screen::is_available() {
            return dashboard::run_dashboard(&repo);
        }
        if self.watch {
            self.print_changes();
            return Ok(Exit::Clean);
        }
        let view = StatusView::collect(&repo)?;
        if self.json {
            console::print_json(&view)?;
        } else {
            self.print_text(&view);
        }
        Ok(report_problems(&view.unknown))
    }

    fn print_text(&self, view: &StatusView) {
        if self.verbose {
            console::print_stdout(view);
        } else {
            Stream::Stdout.print_lines(view.render_overview(Stream::Stdout.get_layout_width()));
        }
    }

    /// Prints the status each time it changes, until standard output is closed.
    fn print_changes(&self) {
        let mut previous_json = serde_json::Value::Null;
        repeat_refresh(|| {
            let view = open_current_repo().and_then(|repo| StatusView::collect(&repo));
            let current_json = view.as_ref().map_or_else(|error| json!({ "unknown": [error] }), |view| json!(view));
            if current_json != previous_json && self.json {
                console::print_json_line(&current_json);
            } else if current_json != previous_json {
                view.iter().for_each(|view| self.print_text(view));
                for error in view.map_or_else(|error| vec![error], |view| view.unknown) {
                    console::print_stdout(format_args!("could not check: {error}"));
                }
                console::print_stdout("\n");
            }
            previous_json = current_json;
            console::is_stdout_open()
        });
    }
}

/// Calls `refresh` until it returns `false`, spending at most a fifth of the time in it even in a large clone.
fn repeat_refresh(mut refresh: impl FnMut() -> bool) {
    let mut started = Instant::now();
    while refresh() {
        std::thread::sleep(POLL_INTERVAL.max(started.elapsed() * 4));
        started = Instant::now();
    }
}
