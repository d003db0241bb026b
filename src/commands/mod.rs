//! One module for each command: its arguments, and what it prints.

pub mod alloc;
pub mod allow;
pub mod allow_once;
mod arguments;
pub mod claim;
pub mod config;
pub mod doctor;
pub mod explain;
pub mod generated;
pub mod hold;
pub mod init;
pub mod install;
mod install_all;
mod install_summary;
pub mod land;
pub mod lock;
pub mod log;
mod log_summary;
mod notify;
pub mod overlap;
pub mod plan;
pub mod plugin_hook;
pub mod redact;
pub mod scope;
pub mod sessions;
pub mod status;
pub mod steer;
pub mod switch;
pub mod task;
pub mod timeline;
pub mod undo;
pub mod verify;
mod verify_merged;
pub mod waive;
pub mod worktree;
mod worktree_report;

use std::time::Duration;

use arguments::{
    find_worktree, require_current_worktree, require_worktree, resolve_repo_path, resolve_target_path,
    resolve_target_paths,
};
use gatepost_checkpoints::change::FileChange;
use gatepost_checkpoints::store::Store;
use gatepost_clients::{actor, sandbox};
use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_scan::Text;
use gatepost_scan::leak::mask_credentials;
use gatepost_verdict::{Actor, Exit};

fn open_current_repo() -> Result<Repo> {
    Repo::open(Location::discover_or_fail(None)?)
}

/// Fails if a sandbox forbids writing to the clone's state directory.
fn require_writable_state(location: &Location) -> Result<()> {
    sandbox::require_writable([location.state().path().to_owned()])
}

/// The current repository, the actor who runs the command, and that actor's policy.
struct CommandContext {
    repo: Repo,
    actor: Actor,
    effective_policy: EffectivePolicy,
}

impl CommandContext {
    fn open() -> Result<Self> {
        let repo = open_current_repo()?;
        let actor = actor::detect_actor(repo.location());
        Ok(Self { effective_policy: EffectivePolicy::load(&repo, actor)?, repo, actor })
    }
}

/// Records what running calls have changed so far, and returns the errors.
fn flush_open_calls(repo: &Repo) -> Vec<Error> {
    gatepost_checkpoints::undo::flush_open_calls(repo).unwrap_or_else(|error| vec![error])
}

/// Whether `change` is more than the creation, removal or mode change of a directory.
fn is_file_change(change: &&FileChange) -> bool {
    change.before.iter().chain(&change.after).any(|version| !version.is_directory())
}

/// Returns the diff of `change`, with each version masked as by `gatepost redact`.
fn format_masked_diff(repo: &Repo, store: &Store, change: &FileChange) -> Result<String> {
    let scan_paths = [change.key.as_bytes().to_vec()];
    store.format_diff(repo, change, |content| mask_credentials(&scan_paths, &Text::decode(content.as_bytes())))
}

fn parse_seconds(argument: &str) -> std::result::Result<Duration, &'static str> {
    argument
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

/// Parses a short note. Redacts credentials, because the note is stored for others, possibly on a remote.
fn parse_note(argument: &str) -> std::result::Result<String, &'static str> {
    if argument.chars().count() > 300 {
        Err("it is over 300 characters long")
    } else {
        Ok(gatepost_gates::leak::redact_text(argument))
    }
}

/// Runs `command` if the actor is a person, and refuses if it is an agent.
fn run_if_person(location: &Location, action: &str, command: impl FnOnce() -> Result<Exit>) -> Result<Exit> {
    match actor::require_person(location, action) {
        Ok(()) => command(),
        Err(refusal) => {
            console::print_stderr(format_args!("gatepost: {refusal}"));
            Ok(Exit::Refused)
        }
    }
}

/// A refusal outranks "could not check", which outranks success.
fn combine_exits(exits: impl IntoIterator<Item = Exit>) -> Exit {
    let exits = Vec::from_iter(exits);
    [Exit::Refused, Exit::Unknown].into_iter().find(|exit| exits.contains(exit)).unwrap_or(Exit::Clean)
}

/// Prints `problems` to stderr. Returns `Exit::Unknown` if there are any.
fn report_problems(problems: &[Error]) -> Exit {
    problems.iter().for_each(|problem| console::print_stderr(format_args!("gatepost: {problem}")));
    if problems.is_empty() { Exit::Clean } else { Exit::Unknown }
}
