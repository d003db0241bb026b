//! `gatepost task`.

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::task::Task;
use gatepost_core::Result;
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;

#[derive(clap::Args)]
pub struct TaskCommand {
    /// What this worktree is for, in up to 300 characters. Without it, the task is printed
    #[arg(value_parser = parse_task)]
    text: Option<String>,
    /// Remove the task
    #[arg(long, conflicts_with = "text")]
    clear: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn parse_task(argument: &str) -> std::result::Result<String, &'static str> {
    match argument.trim() {
        "" => Err("it is empty"),
        text => super::parse_note(text),
    }
}

impl TaskCommand {
    pub fn run(self) -> Result<Exit> {
        let location = Location::discover_or_fail(None)?;
        let worktree = super::require_current_worktree(&location)?;
        match self.text {
            Some(text) => Task { text, set_by: actor::detect_actor(&location) }.store(&worktree)?,
            None if self.clear => Task::clear(&worktree)?,
            None => {}
        }
        match Task::load(&worktree)? {
            task if self.json => console::print_json(&task)?,
            Some(task) => console::print_stdout(format_args!("the task of {} is {task}", worktree.id)),
            None => console::print_stdout(format_args!("{} has no task", worktree.id)),
        }
        Ok(Exit::Clean)
    }
}
