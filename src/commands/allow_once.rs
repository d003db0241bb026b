//! `gatepost allow-once`.

use gatepost_console as console;
use gatepost_coord::consent::RefusalId;
use gatepost_coord::pending_refusals::{PendingRefusal, allow_refusal, list_pending_refusals};
use gatepost_core::{Result, text};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;
use gatepost_verdict::log::Entry;

use super::{report_problems, run_if_person};

const MAX_LISTED_ITEMS: usize = 3;

#[derive(clap::Args)]
pub struct AllowOnce {
    /// The id shown in the refusal; without one, the pending refusals are listed
    id: Option<RefusalId>,
    /// List the pending refusals as JSON
    #[arg(long, conflicts_with = "id")]
    json: bool,
}

impl AllowOnce {
    pub fn run(self) -> Result<Exit> {
        let location = Location::discover_or_fail(None)?;
        let Some(id) = &self.id else { return self.print_pending_refusals(&location) };
        run_if_person(&location, "allow a refused action", || {
            let refusal = describe_refusal(&allow_refusal(&location, id)?);
            console::print_stdout(format_args!("The agent may do this once: {refusal}\nTell it to try again."));
            Ok(Exit::Clean)
        })
    }

    fn print_pending_refusals(&self, location: &Location) -> Result<Exit> {
        let (refusals, read_errors) = list_pending_refusals(&location.state())?;
        if self.json {
            console::print_json(&refusals)?;
        } else if !refusals.is_empty() {
            for PendingRefusal { id, entry } in &refusals {
                console::print_stdout(format_args!(
                    "{id}  {:<10}  {}",
                    entry.time.format_age(),
                    describe_refusal(entry)
                ));
            }
            console::print_stdout("`gatepost allow-once ID` lets the agent's next attempt at one of these pass.");
        } else if read_errors.is_empty() {
            console::print_stdout("No refusal is pending.");
        }
        Ok(report_problems(&read_errors))
    }
}

fn describe_refusal(entry: &Entry) -> String {
    let paths = text::format_truncated_list(&Vec::from_iter(&entry.paths), MAX_LISTED_ITEMS);
    let rules = text::format_truncated_list(&Vec::from_iter(&entry.rules), MAX_LISTED_ITEMS);
    if rules.is_empty() {
        format!("{} could not check, in {}", entry.source, entry.worktree)
    } else {
        format!("{paths} ({rules}) in {}", entry.worktree)
    }
}
