//! `gatepost doctor`.

use std::path::PathBuf;

use gatepost_console::progress::Progress;
use gatepost_console::{self as console, Stream};
use gatepost_core::Result;
use gatepost_doctor::{DiagnosticLevel, Report};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;

#[derive(clap::Args)]
pub struct Doctor {
    /// The repository to check, instead of the current one
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Check only the hook configuration and skip the self-tests; the best result is then exit 2
    #[arg(long = "skip-attacks")]
    skip_self_tests: bool,
    /// Print each test's row instead of a summary per gate, as when the output is piped
    #[arg(short, long)]
    verbose: bool,
}

impl Doctor {
    pub fn run(self) -> Result<Exit> {
        let report = run_diagnostics(Location::discover_or_fail(self.repo.as_deref())?, self.skip_self_tests)?;
        let width = Stream::Stdout.get_wrap_width();
        if self.json {
            console::print_json(&report)?;
        } else if self.verbose || !Stream::Stdout.is_for_person() {
            Stream::Stdout.print_lines(report.render_all(width));
        } else {
            Stream::Stdout.print_lines(report.render_summary(width));
        }
        Ok(report.exit_status())
    }
}

pub(super) fn run_diagnostics(location: Location, skip_self_tests: bool) -> Result<Report> {
    let _progress = Progress::with_message("gatepost: testing the installation");
    let level = if skip_self_tests { DiagnosticLevel::ConfigOnly } else { DiagnosticLevel::SelfTests };
    gatepost_doctor::run_diagnostics(location, level)
}
