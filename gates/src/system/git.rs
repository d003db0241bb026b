//! The uncommitted work that a git call would discard in another project.

use gatepost_core::Result;
use gatepost_policy::SystemRule;
use gatepost_repo::Status;
use gatepost_repo::git::Git;
use gatepost_repo::location::Location;
use gatepost_shell::{Action, Clean, GitCall, Ignored, ResetMode, Restore, Switch, Word};

use super::files::{OutsideData, report_loss};
use crate::context::GateContext;
use crate::output::GateOutput;
use crate::target::to_known_bytes;

pub(super) fn check_git_call(context: &GateContext, output: &mut GateOutput, call: &GitCall) -> Result<()> {
    // A revision matches no file, so an ambiguous word is evaluated as a path unless it discards as a revision.
    let action = match &call.action {
        Action::Ambiguous { if_revision, .. }
            if matches!(**if_revision, Action::Switch(Switch { force: true, .. })) =>
        {
            if_revision
        }
        Action::Ambiguous { if_path, .. } => if_path,
        action => action,
    };
    let current_directory = [Word::Known(".".into())];
    let (pathspecs, is_lost): (&[Word], fn(&Status) -> bool) = match action {
        Action::Reset { mode: ResetMode::Hard, .. } | Action::Switch(Switch { force: true, .. }) => {
            (&[], Status::is_tracked)
        }
        Action::Restore(Restore { worktree: true, paths, .. }) => (paths, Status::is_unstaged),
        Action::Rm { force: true, cached: false, paths, .. } => (paths, Status::is_tracked),
        Action::Clean(Clean { paths, .. }) => {
            (if paths.is_empty() { &current_directory } else { paths }, |entry| !entry.is_tracked())
        }
        _ => return Ok(()),
    };
    let git_paths = call.paths.as_ref().filter(|paths| paths.git_dir.is_none() && paths.cwd.is_dir());
    let (Some(git_paths), Some(pathspecs)) = (git_paths, to_known_bytes(pathspecs)) else { return Ok(()) };
    let Some(location) = Location::find_containing(&git_paths.cwd)? else { return Ok(()) };
    let (outside_data, Some(root)) = (OutsideData::new(context), &location.root) else { return Ok(()) };
    if !outside_data.protects_repository(&location) || !outside_data.is_protected(root)? {
        return Ok(());
    }
    let is_removal = matches!(action, Action::Clean(_) | Action::Rm { .. });
    let includes_ignored = matches!(action, Action::Clean(clean) if clean.ignored != Ignored::Kept);
    // An fsmonitor daemon would write into the other clone.
    let git = Git::in_directory(&git_paths.cwd).args(["-c", "core.fsmonitor=false"]).with_pathspec_patterns();
    for entry in Status::list(git, &pathspecs, includes_ignored)?.iter().filter(|entry| is_lost(entry)) {
        let path = entry.path.to_absolute(root);
        if outside_data.exists_at(&path)? {
            let rule = if is_removal { SystemRule::Remove } else { SystemRule::Overwrite };
            report_loss(context, output, rule, &path, "this git command discards uncommitted work in another project");
            break;
        }
    }
    Ok(())
}
