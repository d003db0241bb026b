//! Adds gatepost's entries to a client's settings file and removes them. Nothing else in the file is changed.

use std::path::{Path, PathBuf};

use gatepost_clients::Client;
use gatepost_clients::settings;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result, files, paths, text};
use gatepost_hook_config::entries::ClientHookConfig;
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree};

use crate::Journal;
use crate::settings_document::SettingsDocument;

pub(crate) struct SettingsFile {
    client: Client,
    pub path: PathBuf,
    /// A copy of the settings without gatepost's entries, so that uninstall can restore the exact bytes.
    backup_path: PathBuf,
}

/// The worktree that tracks `file`, and its path there.
pub(crate) fn find_tracking_worktree(file: &Path) -> Result<Option<(Worktree, RepoPath)>> {
    let Some(worktree) = Location::find_containing(file)?.and_then(|location| location.worktree()) else {
        return Ok(None);
    };
    let Some(path) = RepoPath::from_absolute(&worktree.root, file) else { return Ok(None) };
    let listing = Git::in_worktree(&worktree).args(["ls-files", "--"]).arg(path.to_path()).run()?;
    Ok((!listing.is_empty()).then_some((worktree, path)))
}

impl SettingsFile {
    pub fn new(client: Client, path: &Path, backup_path: PathBuf) -> Self {
        Self { client, path: paths::resolve_path(path), backup_path }
    }

    pub fn find_tracking_worktree(&self) -> Result<Option<(Worktree, RepoPath)>> {
        find_tracking_worktree(&self.path)
    }

    /// `prepare` runs before the write, once the file is known to be usable.
    pub fn register(
        &self,
        hook_config: &ClientHookConfig,
        journal: &mut Journal,
        prepare: impl FnOnce(&mut Journal) -> Result<()>,
    ) -> Result<()> {
        let before = self.client.read_settings(&self.path)?;
        let old_bytes = files::read_file(&self.path)?.unwrap_or_default();
        let new_bytes = self
            .add_entries(&old_bytes, hook_config)
            .map_err(|error| error.with_context(text::format_path(&self.path)).hint("correct the file"))?;
        prepare(journal)?;
        self.path.parent().map_or(Ok(()), |directory| journal.remove_partial_files(directory))?;
        if before == Some(self.client.parse_settings(&new_bytes)?) {
            return Ok(());
        }
        if before.is_some_and(|before| !settings::has_gatepost_entries(&before)) && !journal.is_dry_run {
            // Settings can hold keys and tokens.
            files::replace_private(&self.backup_path, &old_bytes)?;
        }
        journal.write_file(&self.path, &new_bytes)?;
        let profile = self.client.profile();
        let step = profile.setup_instruction.map(|step| format!("still to do for {}: {step}", profile.title));
        journal.remarks.extend(step.filter(|step| !journal.remarks.contains(step)));
        Ok(())
    }

    fn add_entries(&self, bytes: &[u8], hook_config: &ClientHookConfig) -> Result<Vec<u8>> {
        if let Some(plugin) = hook_config.build_plugin() {
            let is_replaceable = bytes.is_empty() || settings::contains_gate_command(bytes);
            return if is_replaceable {
                Ok(plugin.into())
            } else {
                Err(Error::new("gatepost did not write this plugin"))
            };
        }
        let document = SettingsDocument::parse(bytes)?;
        document.add_entries(hook_config)?;
        // The editor changes the first of two equal keys, and a client reads the last.
        let (edited, expected) = (self.client.parse_settings(&document.to_bytes())?, hook_config.build_settings());
        let actual = settings::list_gatepost_entries(&edited);
        if settings::list_gatepost_entries(&expected).iter().all(|entry| actual.contains(entry)) {
            Ok(document.to_bytes())
        } else {
            Err(Error::new("\"hooks\" or one of its events is defined twice"))
        }
    }

    pub fn unregister(&self, was_created: bool, journal: &mut Journal) -> Result<()> {
        // A file without gatepost's command is not changed, even if it does not parse.
        let Some(bytes) = files::read_file(&self.path)?.filter(|bytes| settings::contains_gate_command(bytes)) else {
            return Ok(());
        };
        if !self.client.read_settings(&self.path)?.is_some_and(|settings| settings::has_gatepost_entries(&settings)) {
            return Ok(());
        }
        if self.client.adapter().plugin_source().is_some() {
            return journal.remove_file(&self.path);
        }
        let backup = files::read_file(&self.backup_path)?.filter(|bytes| self.client.parse_settings(bytes).is_ok());
        let original_bytes = backup.as_deref().unwrap_or_default();
        let (original, document) = (self.client.parse_settings(original_bytes)?, SettingsDocument::parse(&bytes)?);
        document.remove_entries(self.client.profile().layout, &original);
        let is_unchanged = self.client.parse_settings(&document.to_bytes())? == original
            && document.list_comments() == SettingsDocument::parse(original_bytes)?.list_comments();
        match backup {
            Some(bytes) if is_unchanged => journal.write_file(&self.path, &bytes),
            None if is_unchanged && was_created => journal.remove_file(&self.path),
            _ => journal.write_file(&self.path, &document.to_bytes()),
        }
    }
}
