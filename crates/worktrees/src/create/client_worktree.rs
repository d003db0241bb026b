//! Sets up a worktree that Claude Code has created by itself.

use std::path::PathBuf;
use std::time::Duration;

use gatepost_core::{Context, Result, files, text};
use gatepost_repo::location::Worktree;

use super::{CreatedWorktree, SlotAssignment};
use crate::{OPERATION_TIMEOUT, Worktrees};

/// The client locks each worktree that it creates, with a reason that starts with this.
const CLIENT_LOCK_PREFIX: &[u8] = b"claude ";
/// An older worktree may have work that the setup would overwrite.
const MAX_WORKTREE_AGE: Duration = Duration::from_mins(10);

/// The file that receives the output of `setupHook`. Its existence records that the setup has started.
pub fn get_setup_log_path(worktree: &Worktree) -> PathBuf {
    worktree.state_directory().join("setup.log")
}

/// Whether the client has just created `worktree`, and no setup has started there.
pub fn needs_setup(worktree: &Worktree) -> Result<bool> {
    let lock_reason = files::read_file(&worktree.git_dir.join("locked"))?;
    Ok(lock_reason.is_some_and(|reason| reason.starts_with(CLIENT_LOCK_PREFIX))
        && files::get_mtime(&worktree.git_dir.join("commondir")).is_some_and(|time| time.elapsed() < MAX_WORKTREE_AGE)
        && !get_setup_log_path(worktree).exists()
        && SlotAssignment::load_for_worktree(worktree)?.is_none())
}

impl Worktrees<'_> {
    /// Copies the files in `.worktreeinclude` and runs `setupHook` in a `worktree` for which [`needs_setup`] is `true`.
    /// Of several concurrent callers, only one does.
    pub fn set_up_client_worktree(&self, worktree: Worktree) -> Result<()> {
        let log_path = get_setup_log_path(&worktree);
        if !files::create_exclusive(&log_path)? {
            return Ok(());
        }
        self.copy_included_files(&worktree)?;
        let Some(hook) = &self.effective_policy.policy.setup_hook else { return Ok(()) };
        let assignment = self.assign_slot(&worktree)?;
        let open_log =
            || files::open_for_append(&log_path).context(|| format!("cannot open {}", text::format_path(&log_path)));
        let mut command = CreatedWorktree { worktree, notes: Vec::new(), assignment }.build_setup_command(hook);
        super::setup::run_setup_command(command.stdout(open_log()?).stderr(open_log()?))
    }

    fn assign_slot(&self, worktree: &Worktree) -> Result<SlotAssignment> {
        let _lock = self.acquire_lock(OPERATION_TIMEOUT)?;
        let assignment = SlotAssignment {
            name: String::from_utf8_lossy(worktree.id.as_bytes()).into_owned(),
            slot: SlotAssignment::find_lowest_free_slot(&self.list_linked()?)?,
            base: self.repo.read_head(&worktree.id)?.commit.map(|commit| commit.to_string()).unwrap_or_default(),
        };
        assignment.store(worktree).map(|()| assignment)
    }
}
