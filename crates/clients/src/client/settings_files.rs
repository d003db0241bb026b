//! Locates, reads and validates a client's settings files.

use std::path::{Path, PathBuf};

use gatepost_core::{Error, Result, files, paths, text};
use gatepost_policy::OnFailure;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use serde_json::{Map, Value};

use super::Client;
use crate::adapter::{DisablingSetting, Layout, SettingsCoverage};
use crate::settings::{
    HookEntry, Settings, get_event_items, get_item_hooks, has_gatepost_entries, is_gatepost_hook,
    list_gatepost_entries, parse_plugin,
};

impl Client {
    /// Whether the client's settings directory exists or its executable is on the `PATH`.
    pub fn is_detected(self) -> bool {
        let profile = self.profile();
        self.adapter().get_settings_directory().is_some_and(|directory| directory.is_dir())
            || profile.programs.iter().any(|name| gatepost_core::platform::find_program(name.as_ref()).is_some())
    }

    pub fn user_file(self) -> Option<PathBuf> {
        Some(self.adapter().get_settings_directory()?.join(self.profile().user_file))
    }

    pub fn project_file(self, worktree: &Worktree) -> PathBuf {
        worktree.root.join(self.profile().project_file)
    }

    /// The user-level files that affect hooks.
    pub fn user_files(self) -> Vec<PathBuf> {
        let profile = self.profile();
        let Some(directory) = self.adapter().get_settings_directory() else { return Vec::new() };
        [&profile.user_file].into_iter().chain(profile.other_user_files).map(|name| directory.join(name)).collect()
    }

    /// The files in a worktree that affect hooks.
    pub fn project_files(self) -> impl Iterator<Item = &'static str> {
        [self.profile().project_file].into_iter().chain(self.profile().other_project_files.iter().copied())
    }

    pub fn is_registered_for_user(self) -> bool {
        self.user_file().is_some_and(|file| self.is_registered(&file))
    }

    /// Lists the worktrees that need settings in order to cover sessions in every worktree of the clone.
    pub fn list_settings_worktrees(self, repo: &Repo) -> Result<Vec<Worktree>> {
        let mut worktrees = match repo.find_primary().filter(|_| self.profile().coverage == SettingsCoverage::Clone) {
            Some(primary) => vec![primary],
            None => repo.worktrees()?.iter().filter(|worktree| worktree.root.is_dir()).cloned().collect(),
        };
        // In a repository at the home directory, the clone's entries would apply to every other clone.
        let user_file = self.user_file().map(|file| paths::resolve_path(&file));
        worktrees.retain(|worktree| user_file != Some(self.project_file(worktree)));
        Ok(worktrees)
    }

    /// Lists the settings worktrees that must have gatepost's entries. User-level hooks make them unnecessary, except
    /// that those cannot block a call for one clone when the gate binary is missing. Existing entries are repaired.
    pub fn list_worktrees_to_register(self, repo: &Repo, on_failure: OnFailure) -> Result<Vec<Worktree>> {
        let mut worktrees = self.list_settings_worktrees(repo)?;
        if on_failure != OnFailure::Block && self.is_registered_for_user() {
            worktrees.retain(|worktree| self.is_registered(&self.project_file(worktree)));
        }
        Ok(worktrees)
    }

    pub fn parse_settings(self, bytes: &[u8]) -> Result<Settings> {
        let adapter = self.adapter();
        if adapter.plugin_source().is_some() { Ok(parse_plugin(bytes)) } else { adapter.parse_settings(bytes) }
    }

    pub fn read_settings(self, path: &Path) -> Result<Option<Settings>> {
        let parsed = files::read_file(path)?.map(|bytes| self.parse_settings(&bytes)).transpose();
        parsed.map_err(|error: Error| error.with_context(text::format_path(path)).hint("correct the file"))
    }

    /// The settings in `bytes`, the content of one of this client's files, that disable gatepost's hooks.
    pub fn find_disabling_settings(self, bytes: &[u8]) -> Vec<DisablingSetting> {
        self.adapter().find_disabling_settings(bytes)
    }

    /// Whether changing a file from `before` to `after` makes the client skip a gatepost hook that it would have run.
    pub fn is_disabling_change(self, before: &[u8], after: &[u8]) -> bool {
        let existing = self.find_disabling_settings(before);
        self.find_disabling_settings(after).iter().any(|setting| !existing.contains(setting))
            || self.adapter().is_trust_revoked(before, after)
    }

    /// Whether the file exists, parses, and has a gatepost entry.
    pub fn is_registered(self, path: &Path) -> bool {
        self.read_settings(path).is_ok_and(|settings| settings.is_some_and(|settings| has_gatepost_entries(&settings)))
    }

    /// Whether the file has gatepost's entries and nothing else, so that it holds no user content.
    pub fn has_only_gatepost_entries(self, path: &Path) -> bool {
        let Ok(Some(settings)) = self.read_settings(path) else { return false };
        let events = settings.get("hooks").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        has_gatepost_entries(&settings)
            && settings.keys().all(|key| key == "hooks" || key == "version")
            && events.flat_map(|event| get_event_items(&settings, event)).flat_map(get_item_hooks).all(is_gatepost_hook)
    }

    /// Whether the client accepts this item of an event's list. An invalid item can make it ignore the others too.
    pub fn is_well_formed(self, item: &Value) -> bool {
        item.get("matcher").is_none_or(Value::is_string)
            && match self.profile().layout {
                Layout::Grouped => item["hooks"]
                    .as_array()
                    .is_some_and(|hooks| hooks.iter().all(|hook| self.adapter().is_valid_hook(hook))),
                Layout::Flat => item.is_object(),
            }
    }

    /// Finds a key whose value has the wrong type, which makes the client ignore the whole file.
    pub fn find_invalid_key(self, settings: &Settings) -> Option<&'static str> {
        let has_wrong_type = |key: &str, has_expected_type: fn(&Value) -> bool| {
            settings.get(key).is_some_and(|value| !has_expected_type(value))
        };
        if self.profile().layout == Layout::Flat && !settings.get("version").is_some_and(Value::is_number) {
            return Some("version");
        }
        let invalid_object_key =
            self.profile().object_keys.iter().copied().find(|key| has_wrong_type(key, Value::is_object));
        invalid_object_key.or(has_wrong_type("disableAllHooks", Value::is_boolean).then_some("disableAllHooks"))
    }

    /// Whether `settings` has every gatepost entry of `expected`, and nothing that would make the client ignore one.
    pub fn preserves_entries(self, settings: &Settings, expected: &Settings) -> bool {
        let actual_entries = list_gatepost_entries(settings);
        let is_preserved = |entry: &HookEntry| {
            actual_entries.contains(entry)
                && get_event_items(settings, entry.event).iter().all(|item| self.is_well_formed(item))
        };
        self.find_invalid_key(settings).is_none() && list_gatepost_entries(expected).iter().all(is_preserved)
    }
}
