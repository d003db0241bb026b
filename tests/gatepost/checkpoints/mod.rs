//! Checkpoints, `gatepost timeline`, and `gatepost undo` for calls.

mod attribution;
mod commands;
mod edge_cases;
mod failed_checkpoint;
mod generator;
mod kills;
mod limits;
mod moves;
mod nested_worktrees;
mod property;
mod real_clients;
mod recovery;
mod status;

use gatepost_fixtures::{Agent, Checkout};
use generator::read_timeline;

use crate::create_repo;

/// An installed clone in which the person has an edited file, an untracked note and two ignored files.
fn create_repo_with_work() -> Checkout {
    let repo = create_repo();
    repo.write(".gitignore", ".env\ndata/\n").write(".env.example", "PORT=\n");
    repo.write("Makefile", "clean:\n\trm -rf data .env notes.txt\n").commit_without_hooks();
    repo.replace("a.txt", "line 5.\n", "the person's line\n").write("notes.txt", "notes\n");
    repo.write(".env", "PORT=1\n").write("data/dev.db", b"\0rows\xff");
    repo.with_gatepost_installed()
}

/// A command whose effects the analysis cannot predict.
fn build_python_command(code: &str) -> String {
    format!("python3 -c 'import os, shutil; {code}'")
}

fn run_python(agent: &Agent, code: &str) {
    agent.run_command(&build_python_command(code)).assert_allowed();
}
