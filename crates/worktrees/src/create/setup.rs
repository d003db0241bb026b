//! Sets up a new worktree: copies the ignored files in `.worktreeinclude`, then runs the policy's `setupHook`.

use std::process::{Command, Stdio};

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Error, Result, files};
use gatepost_repo::Status;
use gatepost_repo::git::{self, Git};
use gatepost_repo::location::Worktree;

use super::CreatedWorktree;
use crate::Worktrees;

const INCLUDE_FILE: &str = ".worktreeinclude";

impl Worktrees<'_> {
    /// Runs without the worktrees lock, so that a slow hook does not block other creations.
    pub fn run_setup(&self, created: &CreatedWorktree) -> Result<()> {
        self.copy_included_files(&created.worktree)?;
        let Some(hook) = &self.effective_policy.policy.setup_hook else { return Ok(()) };
        // Stdout is reserved for the worktree path.
        run_setup_command(created.build_setup_command(hook).stdout(std::io::stderr()))
    }

    pub(super) fn copy_included_files(&self, target: &Worktree) -> Result<()> {
        let source = self.repo.find_primary().or_else(|| self.repo.location().worktree());
        source.map_or(Ok(()), |source| copy_from_worktree(&source, target))
    }
}

impl CreatedWorktree {
    pub(super) fn build_setup_command(&self, hook: &str) -> Command {
        let (root, mut command) = (&self.worktree.root, Command::new(gatepost_core::platform::get_shell_path()));
        git::clear_git_environment(&mut command).args(["-c", hook]).current_dir(root).stdin(Stdio::null());
        command
            .env("GATEPOST_WORKTREE_PATH", paths::from_bytes(&paths::to_forward_slash_bytes(root)))
            .env("GATEPOST_WORKTREE_NAME", &self.assignment.name);
        command
            .env("GATEPOST_WORKTREE_BASE", &self.assignment.base)
            .env("GATEPOST_WORKTREE_SLOT", self.assignment.slot.to_string());
        command
    }
}

pub(super) fn run_setup_command(command: &mut Command) -> Result<()> {
    let status = command.status().context(|| "cannot start `setupHook`")?;
    if status.success() { Ok(()) } else { Err(Error::new(format!("`setupHook` failed ({status})"))) }
}

/// Copies ignored files that match `.worktreeinclude`. Never overwrites a file or follows a symlink.
fn copy_from_worktree(source: &Worktree, target: &Worktree) -> Result<()> {
    let mut lists = [source, target].into_iter().map(|worktree| worktree.root.join(INCLUDE_FILE));
    let Some(list) = lists.find(|list| list.is_file()) else { return Ok(()) };
    let call = Git::in_worktree(source).args(["ls-files", "-z", "--others", "--ignored", "--exclude-from"]);
    let listed = call.arg(list).run()?;
    let mut ignored = Status::list(Git::in_worktree(source), &[], true)?;
    ignored.retain(Status::is_ignored);
    for path in RepoPath::parse_nul_separated(&listed) {
        let (from, to) = (path.to_absolute(&source.root), path.to_absolute(&target.root));
        let should_copy = ignored.iter().any(|entry| path.is_within(&entry.path));
        if !should_copy || path.has_symlink_ancestor(&target.root) || files::get_metadata(&to)?.is_some() {
            continue;
        }
        match files::get_metadata(&from)? {
            Some(link) if link.is_symlink() => files::replace_with_link(&to, &files::read_link(&from)?)?,
            Some(file) if file.is_file() => files::copy_file(&from, &to)?,
            _ => {}
        }
    }
    Ok(())
}
