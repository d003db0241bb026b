//! Records what a session creates outside the clone: a path that a call names, that is missing before the call, and that
//! has come into existence when the call ends.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use gatepost_coord::session::SessionKey;
use gatepost_coord::session_marker::MarkerKind;
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, files, paths, text};
use gatepost_repo::location::Location;
use gatepost_shell::Command;

use super::disposable::DisposableLocations;

/// The paths of one call that are examined.
const MAX_CANDIDATES: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

pub struct CreatedPaths<'a> {
    pub location: &'a Location,
    pub session: SessionKey,
}

impl CreatedPaths<'_> {
    /// Before the call `call_id`: stores which of `changed_paths` and of the arguments of `commands` are missing. Reads
    /// nothing if all of them are inside the worktree.
    pub fn record_missing(&self, call_id: &str, changed_paths: &[&Path], commands: &[Command]) -> Result<()> {
        let candidates = changed_paths.iter().map(PathBuf::from).chain(commands.iter().flat_map(list_named_paths));
        let is_outside = |path: &PathBuf| self.location.root.as_ref().is_none_or(|root| !path.starts_with(root));
        let candidates: BTreeSet<_> = candidates.filter(is_outside).take(MAX_CANDIDATES).collect();
        if candidates.is_empty() {
            return Ok(());
        }
        let disposable = DisposableLocations::from_environment();
        let is_in_clone = |path: &Path| matches!(Location::find_containing(path), Ok(Some(found)) if found.common_dir == self.location.common_dir);
        let missing: BTreeSet<_> = candidates
            .iter()
            .filter_map(|path| path.ancestors().take_while(|it| matches!(files::get_metadata(it), Ok(None))).last())
            // An argument such as `/pattern/d` is no path.
            .filter(|path| path.parent().and_then(Path::parent).is_some())
            .map(paths::resolve_path)
            .filter(|path| !disposable.contains(path) && !is_in_clone(path))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let listing = bstr::join("\0", missing.iter().map(|path| paths::to_bytes(path)));
        files::replace_file(&self.get_listing_path(call_id), &listing)
    }

    /// After the call `call_id`: marks the missing paths that it has created. A path that it moved there is older.
    pub fn record_created(&self, call_id: &str) -> Result<()> {
        let listing_path = self.get_listing_path(call_id);
        let Some(started_at) = files::get_mtime(&listing_path) else { return Ok(()) };
        for path in files::read_file(&listing_path)?.unwrap_or_default().split(|&byte| byte == 0) {
            if files::get_metadata(&paths::from_bytes(path))?.is_some_and(|it| is_created_since(&it, started_at)) {
                self.session.create_marker(&self.location.state(), MarkerKind::Created, path)?;
            }
        }
        files::remove_file(&listing_path)
    }

    /// If the session created `path` or a directory above it, returns when.
    pub(super) fn find_creation_time(&self, path: &Path) -> Option<Timestamp> {
        let state = self.location.state();
        let is_created = |it: &&Path| self.session.has_marker(&state, MarkerKind::Created, paths::to_bytes(it));
        get_creation_time(&path.ancestors().find(is_created)?.symlink_metadata().ok()?)
    }

    fn get_listing_path(&self, call_id: &str) -> PathBuf {
        self.session.directory(&self.location.state()).join("missing").join(text::compute_short_hash(call_id))
    }
}

/// Any argument may be a path. A URL stands for the file or directory that a download or a clone names after it.
fn list_named_paths(command: &Command) -> impl Iterator<Item = PathBuf> {
    command.arguments.iter().filter_map(|argument| {
        let value = argument.rsplit('=').next()?;
        let is_url = value.contains("://") || value.starts_with("git@");
        let name = if is_url { value.rsplit('/').next()?.trim_end_matches(".git") } else { value };
        let may_be_path = command.host.is_none()
            && name.len() <= MAX_PATH_BYTES
            && !name.starts_with('-')
            && !name.contains(Command::UNKNOWN);
        Some(paths::normalize_path(&command.directory.as_ref().filter(|_| may_be_path)?.join(name)))
    })
}

/// The birth time, or the mtime on a file system that has none.
fn get_creation_time(metadata: &Metadata) -> Option<Timestamp> {
    metadata.created().or_else(|_| metadata.modified()).ok().map(Timestamp::from)
}

pub(super) fn is_created_since(metadata: &Metadata, time: Timestamp) -> bool {
    get_creation_time(metadata).is_some_and(|created_at| created_at >= time)
}
