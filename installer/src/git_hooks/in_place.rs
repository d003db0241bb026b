//! Installs shims in git's default hooks directory, next to the existing hooks. No user hook is ever deleted.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::{Result, files, text};
use gatepost_hook_config::git::{self, Hook, ORIGINAL_HOOK_SUFFIX, Route};
use gatepost_hook_config::manager::{DISPLACED_SUFFIX, HookManager, LEFTHOOK_SUFFIX, LEGACY_SUFFIX, append_suffix};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::{layout, shim};
use gatepost_repo::location::Location;
use strum::VariantArray;

use crate::Journal;

/// Text showing that a script reads its own name, or belongs to a tool that rewrites its hook or finds it by name.
const NAME_DEPENDENCE_PATTERNS: [&str; 17] = [
    "$0",
    "${0",
    "BASH_SOURCE",
    "argv[0]",
    "argv[1]",
    "__file__",
    "__FILE__",
    "__filename",
    "$PROGRAM_NAME",
    "import.meta",
    "$MyInvocation",
    "\0",
    "husky",
    "lefthook",
    "overcommit",
    "pre-commit.com",
    "prek",
];

/// Returns the first of `path`, `path.2`, `path.3`, ... that does not exist.
fn find_unused_path(path: &Path) -> PathBuf {
    let mut numbered = (2..).map(|number| append_suffix(path, &format!(".{number}")));
    let is_available = |path: &PathBuf| path.symlink_metadata().is_err();
    Some(path.to_owned()).filter(is_available).or_else(|| numbered.find(is_available)).unwrap_or_default()
}

/// Whether the hooks directory belongs to this clone alone, and every existing hook can be renamed safely.
pub(super) fn can_install_in_place(location: &Location) -> Result<bool> {
    let directory = git::get_default_hooks_directory(location);
    let mut is_possible = layout::select_program_directory(&location.state()).starts_with(&directory);
    for hook in Hook::VARIANTS {
        let path = directory.join(hook.to_string());
        let renamed = match HookManager::detect(&path) {
            Some(HookManager::Lefthook) => continue,
            Some(HookManager::PreCommit) => append_suffix(&path, LEGACY_SUFFIX),
            None => path,
        };
        let content = files::read_file(&renamed)?.filter(|content| !shim::is_gatepost_shim(content));
        is_possible &= !content
            .is_some_and(|content| NAME_DEPENDENCE_PATTERNS.iter().any(|pattern| content.contains_str(pattern)));
    }
    Ok(is_possible)
}

/// Whether a gatepost shim's `content` differs from every hash in `receipt`.
fn was_edited(content: &[u8], receipt: Option<&Receipt>) -> bool {
    let hash = text::compute_sha256(content.replace("\r\n", "\n"));
    receipt.is_some_and(|receipt| !receipt.shims.values().any(|shim_hash| *shim_hash == hash))
}

/// Installs `script` so that git runs it for the hook at `path`, together with the hook that is there now.
pub(super) fn install_shim(
    path: &Path,
    script: &str,
    receipt: Option<&Receipt>,
    route: Route,
    journal: &mut Journal,
) -> Result<()> {
    let (original_hook, lefthook_copy) =
        (append_suffix(path, ORIGINAL_HOOK_SUFFIX), append_suffix(path, LEFTHOOK_SUFFIX));
    let manager = HookManager::detect(path);
    let shim_path =
        if manager == Some(HookManager::PreCommit) { append_suffix(path, LEGACY_SUFFIX) } else { path.to_owned() };
    if manager == Some(HookManager::Lefthook) {
        // `NAME.old` must be free, or the next `lefthook install` fails.
        let displaced = append_suffix(path, DISPLACED_SUFFIX);
        if !remove_shim(&displaced, receipt, journal)? && files::get_metadata(&displaced)?.is_some() {
            if files::get_metadata(&original_hook)?.is_some() {
                move_to_backup(&original_hook, journal)?;
            }
            journal.rename_path(&displaced, &original_hook)?;
        }
        journal.write_executable(&lefthook_copy, &files::read_file(path)?.unwrap_or_default())?;
    } else {
        if files::read_file(&shim_path)?.is_some_and(|content| !shim::is_gatepost_shim(&content)) {
            // Another hook has replaced lefthook's.
            journal.remove_file(&lefthook_copy)?;
        }
        preserve_hook(&shim_path, &original_hook, script, receipt, route, journal)?;
    }
    journal.write_executable(&shim_path, script.as_bytes())
}

/// Keeps what writing `script` at `path` would overwrite: as `original_hook` if it is a hook that the shim must call.
fn preserve_hook(
    path: &Path,
    original_hook: &Path,
    script: &str,
    receipt: Option<&Receipt>,
    route: Route,
    journal: &mut Journal,
) -> Result<()> {
    if files::get_metadata(path)?.is_none() {
        return Ok(());
    }
    let content = files::read_file(path)?.unwrap_or_default();
    if shim::is_gatepost_shim(&content) || route != Route::InPlace {
        let has_user_content =
            content != script.as_bytes() && (!shim::is_gatepost_shim(&content) || was_edited(&content, receipt));
        return if has_user_content { move_to_backup(path, journal) } else { Ok(()) };
    }
    if files::get_metadata(original_hook)?.is_some() {
        // An interrupted install already did this step.
        if files::read_file(original_hook)?.unwrap_or_default() == content {
            return Ok(());
        }
        move_to_backup(original_hook, journal)?;
    }
    // Create a hard link first, so that git finds a hook at all times.
    let description =
        format!("keep {} as {}, which still runs", text::format_path(path), text::format_path(original_hook));
    journal.apply_change(description, || files::link_or_rename(path, original_hook))
}

fn move_to_backup(path: &Path, journal: &mut Journal) -> Result<()> {
    let backup_path = find_unused_path(&append_suffix(path, ".set-aside"));
    journal.remarks.push(format!("{} is kept, and no longer runs", text::format_path(&backup_path)));
    journal.rename_path(path, &backup_path)
}

/// Removes `path` if it is a gatepost shim, and returns whether it was.
pub(super) fn remove_shim(path: &Path, receipt: Option<&Receipt>, journal: &mut Journal) -> Result<bool> {
    let content = if path.is_file() { files::read_file(path)? } else { None };
    match content.filter(|content| shim::is_gatepost_shim(content)) {
        Some(content) if was_edited(&content, receipt) => move_to_backup(path, journal).map(|()| true),
        Some(_) => journal.remove_file(path).map(|()| true),
        None => Ok(false),
    }
}

/// Removes the shims and restores each original hook, including where another tool has since renamed the shim.
pub(super) fn remove_shims(directory: &Path, receipt: Option<&Receipt>, journal: &mut Journal) -> Result<()> {
    remove_shim(&directory.join(shim::RESTORE_HOOK), receipt, journal)?;
    for hook in Hook::VARIANTS {
        let path = directory.join(hook.to_string());
        let (original_hook, lefthook_copy) =
            (append_suffix(&path, ORIGINAL_HOOK_SUFFIX), append_suffix(&path, LEFTHOOK_SUFFIX));
        let calls_lefthook = HookManager::detect(&lefthook_copy).is_some();
        let displaced = append_suffix(&path, DISPLACED_SUFFIX);
        for candidate in [path.clone(), append_suffix(&path, LEGACY_SUFFIX), displaced.clone()] {
            let may_be_absent = candidate == path || (calls_lefthook && candidate == displaced);
            let is_available = remove_shim(&candidate, receipt, journal)?
                || (may_be_absent && files::get_metadata(&candidate)?.is_none());
            if calls_lefthook && candidate != displaced && is_available && lefthook_copy.exists() {
                journal.rename_path(&lefthook_copy, &candidate)?;
                continue;
            }
            if is_available && files::get_metadata(&original_hook)?.is_some() {
                journal.rename_path(&original_hook, &candidate)?;
            }
        }
        if calls_lefthook {
            journal.remove_file(&lefthook_copy)?;
        }
        if let Some(content) = files::read_file(&original_hook)?.filter(|_| !journal.is_dry_run) {
            if files::read_file(&path)? == Some(content) {
                journal.remove_file(&original_hook)?;
            } else {
                journal.remarks.push(format!(
                    "{} is kept, and does not run: another hook has replaced it",
                    text::format_path(&original_hook)
                ));
            }
        }
    }
    Ok(())
}
