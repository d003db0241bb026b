//! The command line of gatepost. The hook binaries use none of this.

mod color;
mod commands;
pub mod scan;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use color::ColorOption;
use commands::{
    alloc, allow, claim, config, doctor, explain, generated, hold, init, install, lock, log, overlap, scope, sessions,
    status, steer, switch, timeline, undo, worktree,
};
use gatepost_console as console;

const EXIT_CODES: &str = "Exit codes: 0 clean or done, 1 refused or found, 2 could not check or wrong usage.";

/// Git hooks and agent guardrails that prove they are on.
#[derive(Parser)]
#[command(name = "gatepost", version, after_help = EXIT_CODES)]
struct Gatepost {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    color: ColorOption,
}

#[derive(Subcommand)]
enum Command {
    /// Install this clone's git hooks and agent client hooks, then run the doctor
    Install(install::Install),
    /// Remove gatepost's hooks and restore the previous configuration
    Uninstall(install::Uninstall),
    /// Check the hook configuration and run every rule's self-test through it
    Doctor(doctor::Doctor),
    /// Run the content gates manually, in CI or on a server
    Check(scan::Check),
    /// Print a file with its credentials masked
    Redact(commands::redact::Redact),
    /// Accept findings by their fingerprints
    Allow(allow::Allow),
    /// Allow one refused action of an agent, or list the pending refusals
    AllowOnce(commands::allow_once::AllowOnce),
    /// Show a shell command's effects, and the verdict if an agent ran it
    Explain(explain::Explain),
    /// Show which call changed which file, and who made it
    Timeline(timeline::Timeline),
    /// Revert a call, a file, a turn or a session, or restore a removed worktree
    Undo(undo::Undo),
    /// Create, list, rescue and remove worktrees
    #[command(subcommand)]
    Worktree(worktree::Worktree),
    /// List this clone's Claude Code transcripts, or move one back to the primary
    Sessions(sessions::Sessions),
    /// Show the effective policy, the hook configuration, and each worktree's sessions
    Status(status::Status),
    /// Show who else is changing a file, and at which lines
    Overlap(overlap::Overlap),
    /// Send a note to a running session
    Steer(steer::Steer),
    /// Run a command under a lock that all worktrees share, and exit with its status
    Lock(lock::Lock),
    /// Claim a work item for this worktree
    #[command(subcommand)]
    Claim(claim::Claim),
    /// Allocate and print the next number of a sequence
    Alloc(alloc::Alloc),
    /// Limit what may be written and committed in a worktree
    Scope(scope::ScopeCommand),
    /// Record or print what this worktree is for
    Task(commands::task::TaskCommand),
    /// Write a starter gatepost.json, and with --team the hook that reports an unguarded clone
    Init(init::Init),
    /// Read or set one key of the policy
    Config(config::Config),
    /// Show what was refused and overridden
    Log(log::Log),
    /// Manage the holds that sessions have on files
    #[command(subcommand)]
    Hold(hold::Hold),
    /// Run the policy's checks, and record that they passed on exactly this content
    Verify(commands::verify::Verify),
    /// Rebase branches onto trunk, check the result, and move trunk only if it passes
    Land(commands::land::Land),
    /// Waive a check for exactly this content
    Waive(commands::waive::Waive),
    /// Validate a plan of steps before work starts
    #[command(subcommand)]
    Plan(commands::plan::Plan),
    /// Switch every gate off in this clone, for running sessions too
    Off,
    /// Switch the gates back on
    On,
    /// Print a shell's completions
    Completions(generated::Completions),
    /// Print the reference of every command
    Manual(generated::Manual),
    /// Print the JSON Schema of gatepost.json
    Schema,
    #[command(hide = true)]
    PluginHook,
}

pub fn main() -> ExitCode {
    let Gatepost { command, color } = Gatepost::parse();
    color.apply_choice();
    console::run_main(|| match command {
        Command::Install(command) => command.run(),
        Command::Uninstall(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Redact(command) => command.run(),
        Command::Allow(command) => command.run(),
        Command::AllowOnce(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Timeline(command) => command.run(),
        Command::Undo(command) => command.run(),
        Command::Worktree(command) => command.run(),
        Command::Sessions(command) => command.run(),
        Command::Status(command) => command.run(),
        Command::Overlap(command) => command.run(),
        Command::Steer(command) => command.run(),
        Command::Lock(command) => command.run(),
        Command::Claim(command) => command.run(),
        Command::Alloc(command) => command.run(),
        Command::Scope(command) => command.run(),
        Command::Task(command) => command.run(),
        Command::Config(command) => command.run(),
        Command::Log(command) => command.run(),
        Command::Hold(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Land(command) => command.run(),
        Command::Waive(command) => command.run(),
        Command::Plan(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::PluginHook => commands::plugin_hook::run(),
        Command::Completions(command) => command.run(),
        Command::Manual(command) => command.run(),
        Command::Schema => generated::print_schema(),
        Command::Off => switch::disable_gates(),
        Command::On => switch::enable_gates(),
    })
}

/// Check gatepost's hook configuration and run every rule's self-test through it.
#[derive(Parser)]
#[command(name = "gatepost-doctor", version, after_help = EXIT_CODES)]
struct StandaloneDoctor {
    #[command(flatten)]
    doctor: doctor::Doctor,
    #[command(flatten)]
    color: ColorOption,
}

pub fn doctor_main() -> ExitCode {
    let StandaloneDoctor { doctor, color } = StandaloneDoctor::parse();
    color.apply_choice();
    console::run_main(|| doctor.run())
}

/// Returns the definition of every user-facing program.
fn list_programs() -> [clap::Command; 5] {
    [
        Gatepost::command(),
        StandaloneDoctor::command(),
        scan::Ascii::command(),
        scan::Placeholders::command(),
        scan::Leaks::command(),
    ]
}
