//! What a removal or an overwrite outside the clone would lose. Nothing here writes.

use std::fs::Metadata;
use std::path::Path;

use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Result, files, text};
use gatepost_policy::SystemRule;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_shell::{Content, Effect, WriteMode, is_disk_path};
use gatepost_verdict::Gate;

use super::created::{CreatedPaths, is_created_since};
use super::disposable::{DisposableLocations, has_disposable_suffix, is_disposable_directory};
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::target::{ChangeKind, FileChange, walk_tree};

pub(super) const REMOVAL_DESCRIPTION: &str = "this removes data outside the clone";
/// The entries of a directory that are searched for data.
const MAX_WALKED_ENTRIES: usize = 2000;
/// Build output, if the project that has them ignores them.
const OUTPUT_DIRECTORY_NAMES: [&str; 7] = ["bin", "build", "coverage", "dist", "obj", "out", "target"];
/// Copying a program into one of these is an installation.
const PROGRAM_DIRECTORIES: [&str; 4] = [".local/bin", ".cargo/bin", "go/bin", "usr/local/bin"];

pub(super) fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let path = &change.absolute_path;
    let (rule, description) = match change.kind {
        ChangeKind::Write(WriteMode::Touch | WriteMode::Chmod { .. }) | ChangeKind::Remove { is_move: true, .. } => {
            return Ok(());
        }
        ChangeKind::Write(_) if is_disk_path(path) || path.metadata().is_ok_and(|it| is_block_device(&it)) => {
            report_loss(context, output, SystemRule::Overwrite, path, "this overwrites a block device");
            return Ok(());
        }
        ChangeKind::Remove { recursive, .. } if recursive || !change.is_directory => {
            (SystemRule::Remove, REMOVAL_DESCRIPTION)
        }
        _ if replaces_content(change) => (SystemRule::Overwrite, "this overwrites a file outside the clone"),
        _ => return Ok(()),
    };
    if OutsideData::new(context).exists_at(path)? && !is_preserved(change) {
        report_loss(context, output, rule, path, description);
    }
    Ok(())
}

pub(super) fn report_loss(
    context: &GateContext,
    output: &mut GateOutput,
    rule: SystemRule,
    path: &Path,
    description: &str,
) {
    if let Some(severity) = context.policy().get_system_severity(rule) {
        let location = RepoPath::new(text::to_forward_slashes(paths::to_bytes(path)).into_owned());
        let message = format!("{description}, and `gatepost undo` cannot restore it");
        output.add_finding(severity, PendingFinding::for_path(super::build_id(rule), &location, message));
    }
}

fn is_block_device(_metadata: &Metadata) -> bool {
    std::cfg_select! {
        unix => std::os::unix::fs::FileTypeExt::is_block_device(&_metadata.file_type()),
        _ => false,
    }
}

pub(super) fn is_in_program_directory(path: &Path) -> bool {
    path.parent().is_some_and(|directory| PROGRAM_DIRECTORIES.iter().any(|name| directory.ends_with(name)))
}

/// Whether `change` discards the file's old content. An edit or an append keeps it.
fn replaces_content(change: &FileChange) -> bool {
    let path = &change.absolute_path;
    let is_installation = || is_in_program_directory(path);
    match change.kind {
        _ if change.is_directory => false,
        // Only a write of the whole file has the same result for any old content.
        ChangeKind::Edit(rewrite) => rewrite(b"").is_some_and(|content| Some(content) == rewrite(b"\0")),
        ChangeKind::Write(WriteMode::Replace(Content::Literal(_))) => true,
        ChangeKind::Write(WriteMode::Replace(Content::CopyOf(source))) => {
            !is_installation() && files::are_identical(source, path) != Ok(true)
        }
        ChangeKind::Write(WriteMode::Replace(_)) => !is_installation(),
        _ => false,
    }
}

/// Whether an earlier command of the same line copies or moves the content to another path.
fn is_preserved(change: &FileChange) -> bool {
    change.earlier_effects.iter().any(|effect| {
        matches!(effect, Effect::Write { mode: WriteMode::Replace(Content::CopyOf(source)), .. }
            if change.absolute_path.starts_with(source))
    })
}

/// Finds data that only this gate protects.
pub(super) struct OutsideData<'a> {
    context: &'a GateContext<'a>,
    disposable: DisposableLocations,
}

impl<'a> OutsideData<'a> {
    pub fn new(context: &'a GateContext<'a>) -> Self {
        Self { context, disposable: DisposableLocations::from_environment() }
    }

    /// Whether there is data at or below the resolved `path`.
    pub fn exists_at(&self, path: &Path) -> Result<bool> {
        Ok(self.is_protected(path)? && self.has_foreign_data(path) && !self.is_left_to_repository(path)?)
    }

    /// Whether an entry of the resolved `directory` has data. Unlike `/tmp` itself, its entries are disposable.
    pub fn exists_inside(&self, directory: &Path) -> Result<bool> {
        let entry = directory.join("entry");
        Ok(self.is_protected(&entry)? && self.has_foreign_data(directory) && !self.is_left_to_repository(&entry)?)
    }

    pub fn is_protected(&self, path: &Path) -> Result<bool> {
        Ok(!self.disposable.contains(path) && !self.is_excluded(path) && !self.context.contains_path(path)?)
    }

    /// A pattern in `exclude.system` is an absolute path, or starts with `~/`.
    fn is_excluded(&self, path: &Path) -> bool {
        let Some(globs) = self.context.policy().exclude.get(&Gate::System) else { return false };
        let in_home = self.disposable.home.as_ref().and_then(|home| RepoPath::from_absolute(home, path));
        let absolute = path.ancestors().last().and_then(|root| RepoPath::from_absolute(root, path));
        let names = in_home.map(|relative| RepoPath::new("~").join(relative.as_bytes())).into_iter().chain(absolute);
        names.map(|name| if path.is_dir() { name.join(b"file") } else { name }).any(|name| globs.matches(&name))
    }

    /// Whether the tree has a non-empty file that the session did not create. What cannot be read counts as data.
    fn has_foreign_data(&self, root: &Path) -> bool {
        let created = CreatedPaths { location: self.context.repo.location(), session: self.context.session.key() };
        let root_created_at = created.find_creation_time(root);
        let is_home_or_above =
            |directory: &Path| self.disposable.home.as_ref().is_some_and(|it| it.starts_with(directory));
        let should_skip = |it: &Path| it != root && !is_home_or_above(it) && is_disposable_directory(it);
        for (index, entry) in walk_tree(root, should_skip).enumerate() {
            let Ok((path, metadata)) = entry else { return true };
            if index == MAX_WALKED_ENTRIES {
                return root_created_at.is_none();
            }
            let is_own = || {
                let created_at = root_created_at.or_else(|| created.find_creation_time(&path));
                created_at.is_some_and(|time| is_created_since(&metadata, time))
            };
            if metadata.is_file() && metadata.len() > 0 && !has_disposable_suffix(&path) && !is_own() {
                return true;
            }
        }
        false
    }

    /// Whether `path` is build output, or is inside a repository that this gate does not protect.
    fn is_left_to_repository(&self, path: &Path) -> Result<bool> {
        // A repository that cannot be opened is an ordinary directory.
        let Some(location) = path.parent().and_then(|parent| Location::find_containing(parent).ok()?) else {
            return Ok(false);
        };
        if !self.protects_repository(&location) {
            return Ok(true);
        }
        let Some(worktree) = location.worktree() else { return Ok(false) };
        let relative = RepoPath::from_absolute(&worktree.root, path).unwrap_or_default();
        let is_output = |it: &RepoPath| OUTPUT_DIRECTORY_NAMES.iter().any(|name| name.as_bytes() == it.file_name());
        let directory = relative.prefixes().find(is_output);
        // A repository of dotfiles ignores most of the home directory.
        match directory.filter(|_| Some(&worktree.root) != self.disposable.home.as_ref()) {
            Some(directory) => Repo::open(location)?.ignores_directory(&worktree, &directory),
            None => Ok(false),
        }
    }

    /// A clone with gatepost has its own gates and checkpoints. For a session that is based elsewhere, any repository
    /// may be its own project.
    pub fn protects_repository(&self, location: &Location) -> bool {
        self.context.session.home_worktree.is_some() && !location.state().is_installed()
    }
}
