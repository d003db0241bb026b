//! `gatepost worktree`.

use std::path::PathBuf;
use std::time::Duration;

use gatepost_clients::sandbox;
use gatepost_console as console;
use gatepost_core::{Result, text};
use gatepost_policy::{Glob, Globs};
use gatepost_repo::Repo;
use gatepost_repo::location;
use gatepost_verdict::Exit;
use gatepost_worktrees::Worktrees;
use gatepost_worktrees::create::{CreateRequest, CreatedWorktree, Name};

use super::CommandContext;
use super::worktree_report::{self as report, report_refusal};

#[derive(clap::Subcommand)]
pub enum Worktree {
    /// Create a worktree at the remote trunk's tip, and print its path
    New(New),
    /// Show each linked worktree, and why it can or cannot be removed
    List {
        #[command(flatten)]
        idle: Idle,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove the worktrees that are merged, clean and not in use; a dry run without --apply
    Prune {
        /// Perform the removal
        #[arg(long)]
        apply: bool,
        #[command(flatten)]
        idle: Idle,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove one worktree, merged or not
    Remove {
        /// Its name, directory name or path
        name: PathBuf,
        /// Remove it even with uncommitted changes, which are saved in a snapshot first
        #[arg(long)]
        discard: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Move the primary's uncommitted work to a new worktree, and print its path
    Rescue {
        /// The name of the worktree and its branch
        name: Name,
    },
    /// Switch the primary back to trunk, if it is clean and not in use
    RestorePrimary,
}

#[derive(clap::Args)]
pub struct New {
    /// The name of the worktree and, without --branch, its branch
    name: Name,
    /// The start commit. A remote branch is fetched first
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The branch. An existing branch is checked out unchanged
    #[arg(long)]
    branch: Option<Name>,
    /// The files that may be changed in the worktree; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = |glob: &str| Glob::try_from(glob.to_owned()))]
    scope: Vec<Glob>,
    /// What the worktree is for. `status` shows it, and peers are told
    #[arg(long, value_name = "TEXT", value_parser = super::task::parse_task)]
    task: Option<String>,
    /// Do not fetch
    #[arg(long)]
    offline: bool,
    /// Reuse the unused, clean, merged worktree with the lowest slot, and its build cache, if there is one
    #[arg(long)]
    reuse: bool,
    #[command(flatten)]
    idle: Idle,
}

#[derive(clap::Args)]
pub struct Idle {
    /// How long a worktree must have been unmodified
    #[arg(long = "idle-hours", value_name = "HOURS", default_value = "36", value_parser = parse_hours)]
    time: Duration,
}

fn parse_hours(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|hours: f64| Duration::try_from_secs_f64(hours * 3600.0).ok());
    time.ok_or("give a number of hours, 0 or more")
}

impl Worktree {
    pub fn run(self) -> Result<Exit> {
        let CommandContext { repo, actor, effective_policy } = CommandContext::open()?;
        let worktrees = Worktrees::new(&repo, &effective_policy, actor);
        match &self {
            Self::Rescue { name } => worktrees.require_write_access(name)?,
            Self::Prune { apply: true, .. } | Self::Remove { .. } => {
                sandbox::require_writable_worktrees(repo.location(), [])?
            }
            _ => {}
        }
        match self {
            Self::New(New { name, base, branch, scope, task, offline, reuse, idle }) => {
                let (scope, reuse_after) =
                    (super::scope::relativize_globs(&repo, Globs(scope))?, reuse.then_some(idle.time));
                let created = worktrees.create(&CreateRequest {
                    name,
                    base,
                    branch,
                    scope,
                    task,
                    is_offline: offline,
                    reuse_after,
                });
                Ok(created.map_or_else(report_refusal, |created| finish_creation(&repo, worktrees, &created)))
            }
            Self::List { idle, json } => report::print_list(&worktrees.plan_prune(idle.time)?, json),
            Self::Prune { apply: false, idle, json } => report::print_dry_run(&worktrees.plan_prune(idle.time)?, json),
            Self::Prune { apply: true, idle, json } => {
                let on_report = |report: &_| {
                    if !json {
                        report::print_report_with_override(report);
                    }
                };
                report::print_prune_summary(&worktrees.prune(idle.time, on_report)?, json)
            }
            Self::Remove { name, discard, json } => report::print_removal(worktrees.remove(&name, discard)?, json),
            Self::Rescue { name } => Ok(worktrees.rescue(&name).map_or_else(report_refusal, |rescued| {
                let (files, id) = (text::format_count(rescued.moved_count, "file"), rescued.snapshot);
                console::print_stderr(format_args!("gatepost: moved {files}; `gatepost undo {id}` puts the work back"));
                finish_creation(&repo, worktrees, &rescued.created)
            })),
            Self::RestorePrimary => Ok(worktrees.restore_primary().map_or_else(report_refusal, |message| {
                console::print_stdout(message.as_deref().unwrap_or("the primary checkout is on trunk already"));
                Exit::Clean
            })),
        }
    }
}

pub(super) fn register_hooks(repo: &Repo, worktree: &location::Worktree) {
    let result = gatepost_installer::register_worktree(repo, worktree, &mut Default::default());
    super::report_problems(&result.unwrap_or_else(|error| vec![error]));
}

/// Prints the worktree's path only if the setup succeeds.
fn finish_creation(repo: &Repo, worktrees: Worktrees, created: &CreatedWorktree) -> Exit {
    register_hooks(repo, &created.worktree);
    created.notes.iter().for_each(|note| console::print_stderr(format_args!("gatepost: {note}")));
    if let Err(error) = worktrees.run_setup(created) {
        let root = text::format_path(&created.worktree.root);
        console::print_stderr(format_args!("gatepost: {error}; the worktree {root} is kept, and is not set up"));
        return Exit::Refused;
    }
    console::print_path(&created.worktree.root);
    Exit::Clean
}
