//! `gatepost log`.

use gatepost_console as console;
use gatepost_core::{Result, text};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;
use gatepost_verdict::log::{self, Entry};

use super::log_summary::Summary;
use super::report_problems;

#[derive(clap::Args)]
pub struct Log {
    /// How many of the latest entries to show; 0 shows all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Count the whole log's refusals and overrides, by rule and by day
    #[arg(long, conflicts_with = "limit")]
    summary: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self) -> Result<Exit> {
        let (entries, read_errors) = log::read_entries(&Location::discover_or_fail(None)?.state())?;
        let shown = if self.limit == 0 { &entries[..] } else { &entries[entries.len().saturating_sub(self.limit)..] };
        if self.summary {
            let summary = Summary::from_entries(&entries);
            if self.json {
                console::print_json(&summary)?;
            } else {
                console::print_stdout(summary);
            }
        } else if self.json {
            console::print_json(&shown)?;
        } else if shown.is_empty() {
            console::print_stdout("The log is empty.");
        } else {
            shown.iter().for_each(|entry| console::print_stdout(format_entry(entry)));
        }
        Ok(report_problems(&read_errors))
    }
}

pub(super) fn format_entry(entry: &Entry) -> String {
    let mut line =
        format!("{}  {:<11} {:<6}  {}", entry.time, entry.event, entry.actor, text::escape_to_ascii(&entry.source));
    let rules = entry.rules.iter().map(text::escape_to_ascii).collect::<Vec<_>>().join(", ");
    let paths = entry.paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let worktree = if entry.worktree.is_primary() { String::new() } else { format!("in {}", entry.worktree) };
    let reason =
        entry.reason.as_ref().map(|reason| format!("reason: {}", text::escape_to_ascii(reason))).unwrap_or_default();
    let id = entry.id.as_ref().map(|id| format!("id {}", text::escape_to_ascii(id))).unwrap_or_default();
    for part in [rules, paths, worktree, id, reason].iter().filter(|part| !part.is_empty()) {
        line = format!("{line}  {part}");
    }
    line
}
