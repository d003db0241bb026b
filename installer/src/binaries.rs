//! Replaces and removes hook binaries. Windows refuses both for a running program, but lets its file be renamed.

use std::path::Path;

use gatepost_core::{Result, files, text};
use gatepost_hook_config::build::Binary;
use gatepost_repo::state::StateDirectory;
use strum::VariantArray;

use crate::Journal;

/// The subdirectory of the state directory for binaries that were running when they were replaced or removed.
const REPLACED_DIRECTORY: &str = "replaced";

impl Journal {
    pub(crate) fn write_binary(&mut self, path: &Path, bytes: &[u8], state: &StateDirectory) -> Result<()> {
        self.retry_after_renaming(path, state, |journal| journal.write_executable(path, bytes))
    }

    /// Removes the binaries under `program_directory`.
    pub(crate) fn remove_binaries(&mut self, program_directory: &Path, state: &StateDirectory) -> Result<()> {
        Binary::VARIANTS.iter().try_for_each(|binary| {
            let path = binary.get_path(program_directory);
            self.retry_after_renaming(&path, state, |journal| journal.remove_file(&path))
        })
    }

    fn retry_after_renaming(
        &mut self,
        path: &Path,
        state: &StateDirectory,
        mut change: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let result = change(self);
        if !cfg!(windows) || self.is_dry_run {
            return result;
        }
        let directory = state.join(REPLACED_DIRECTORY);
        // A program that is still running stays until a later call.
        files::list_directory(&directory)?.iter().for_each(|name| _ = files::try_remove_file(&directory.join(name)));
        files::remove_if_empty(&directory);
        if result.is_ok() || !path.is_file() {
            return result;
        }
        let unique_name = text::compute_short_hash(format!("{path:?} {:?}", std::time::SystemTime::now()));
        files::rename_path(path, &directory.join(unique_name))?;
        change(self)
    }
}
