//! Applies and lists every change that the installer makes. A change that is already in place is skipped, and a dry run
//! only lists the changes.

use std::path::Path;

use gatepost_core::files::{self, Lock};
use gatepost_core::{Result, record, text};
use gatepost_repo::state::StateDirectory;

#[derive(Debug, Default)]
pub struct Journal {
    pub is_dry_run: bool,
    /// One line for each change.
    pub changes: Vec<String>,
    /// The decisions made, which are shown together with `changes`.
    pub decisions: Vec<String>,
    /// Messages that the user must see.
    pub remarks: Vec<String>,
}

impl Journal {
    pub(crate) fn has_changed(&self) -> bool {
        !self.is_dry_run && !self.changes.is_empty()
    }

    pub(crate) fn acquire_lock(&self, state: &StateDirectory) -> Result<Option<Lock>> {
        let timeout = std::time::Duration::from_secs(60);
        (!self.is_dry_run).then(|| Lock::acquire(&state.join("mutex/install"), timeout)).transpose()
    }

    pub(crate) fn apply_change(&mut self, description: String, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.is_dry_run {
            apply()?;
        }
        if !self.changes.contains(&description) {
            self.changes.push(description);
        }
        Ok(())
    }

    /// Stores an internal record, which is not listed in `changes`.
    pub(crate) fn store_record(&self, path: &Path, body: &impl serde::Serialize) -> Result<()> {
        if self.is_dry_run { Ok(()) } else { record::store_record(path, body) }
    }

    pub(crate) fn write_file(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        if files::read_file(path)?.as_deref() == Some(bytes) {
            return Ok(());
        }
        self.apply_change(format!("write {}", text::format_path(path)), || files::replace_file(path, bytes))
    }

    pub(crate) fn write_executable(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let is_executable = files::get_metadata(path)?.is_some_and(|file| files::is_executable(&file));
        if is_executable && files::read_file(path)?.as_deref() == Some(bytes) {
            return Ok(());
        }
        self.apply_change(format!("write {}", text::format_path(path)), || files::replace_executable(path, bytes))
    }

    pub(crate) fn rename_path(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.apply_change(format!("move {} to {}", text::format_path(from), text::format_path(to)), || {
            files::rename_path(from, to)
        })
    }

    pub(crate) fn remove_file(&mut self, path: &Path) -> Result<()> {
        self.remove_with(path, files::remove_file)
    }

    pub fn remove_tree(&mut self, path: &Path) -> Result<()> {
        self.remove_with(path, files::remove_tree)
    }

    fn remove_with(&mut self, path: &Path, remove: fn(&Path) -> Result<()>) -> Result<()> {
        if files::get_metadata(path)?.is_none() {
            return Ok(());
        }
        self.apply_change(format!("remove {}", text::format_path(path)), || remove(path))
    }

    pub(crate) fn remove_if_empty(&self, directory: &Path) {
        if !self.is_dry_run {
            files::remove_if_empty(directory);
        }
    }

    /// Removes the partially written files that an interrupted install left in `directory`.
    pub(crate) fn remove_partial_files(&mut self, directory: &Path) -> Result<()> {
        let names = files::list_directory(directory)?;
        let mut partials =
            names.iter().filter(|name| name.as_encoded_bytes().starts_with(files::PARTIAL_PREFIX.as_bytes()));
        partials.try_for_each(|name| self.remove_file(&directory.join(name)))
    }
}
