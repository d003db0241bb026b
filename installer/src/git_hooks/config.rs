//! Gatepost's settings in the clone's git config.

use std::ffi::OsStr;
use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::{Result, files, paths, text};
use gatepost_hook_config::git::{self, Hook, HooksPath};
use gatepost_hook_config::include::{self, IncludeCondition};
use gatepost_repo::git::Git;
use gatepost_repo::location::Location;
use strum::VariantArray;

use crate::Journal;

fn build_config_command(location: &Location) -> Git {
    Git::for_location(location).args(["config", "--local"])
}

fn get_value(location: &Location, key: &str) -> Result<Option<Vec<u8>>> {
    build_config_command(location).args(["--get-all", key]).run_query()
}

fn set_value(location: &Location, key: &str, value: &OsStr, journal: &mut Journal) -> Result<()> {
    if get_value(location, key)?.as_deref() == Some(value.as_encoded_bytes()) {
        return Ok(());
    }
    let description = format!("set {key} to {}", text::escape_and_truncate(value.as_encoded_bytes(), 100));
    journal.apply_change(description, || {
        build_config_command(location).args(["--replace-all", "--", key]).arg(value).run().map(drop)
    })
}

fn unset_value(location: &Location, key: &str, journal: &mut Journal) -> Result<()> {
    if get_value(location, key)?.is_none() {
        return Ok(());
    }
    journal.apply_change(format!("unset {key}"), || {
        build_config_command(location).args(["--unset-all", key]).run().map(drop)
    })
}

/// Writes the files that set `core.hooksPath`, and includes them in the clone's config.
pub(super) fn add_include(
    location: &Location,
    program_directory: &Path,
    condition: IncludeCondition,
    journal: &mut Journal,
) -> Result<()> {
    if condition == IncludeCondition::Always && !HooksPath::read(location)?.is_forwarding {
        // An include that a later section overrides must move to the end of the file.
        remove_include(location, condition, journal)?;
    }
    for entry in include::list_entries(&location.common_dir, program_directory, condition) {
        let build_command = || Git::for_location(location).args(["config", "--file"]).arg(&entry.file);
        if build_command().args(["--fixed-value", "--get", entry.key]).arg(&entry.value).run_query()?.is_none() {
            journal.apply_change(format!("set {} in {}", entry.key, text::format_path(&entry.file)), || {
                files::create_exclusive(&entry.file)?;
                build_command().args(["--add", entry.key]).arg(&entry.value).run().map(drop)
            })?;
        }
    }
    Ok(())
}

/// Removes gatepost's includes from the clone's config, except the one with the `retained` condition.
pub(super) fn remove_includes(
    location: &Location,
    retained: Option<IncludeCondition>,
    journal: &mut Journal,
) -> Result<()> {
    let mut conditions = IncludeCondition::VARIANTS.iter().filter(|&&condition| Some(condition) != retained);
    conditions.try_for_each(|&condition| remove_include(location, condition, journal))
}

/// Whether the clone's config includes a file that is not gatepost's.
pub(super) fn has_other_include(location: &Location) -> Result<bool> {
    let query = build_config_command(location).args(["--get", include::INCLUDE_KEY, "!gatepost/config/main$"]);
    Ok(query.run_query()?.is_some())
}

fn remove_include(location: &Location, condition: IncludeCondition, journal: &mut Journal) -> Result<()> {
    let build_command =
        |action| build_config_command(location).args([action, include::INCLUDE_KEY, condition.value_pattern()]);
    if build_command("--get").run_query()?.is_none() {
        return Ok(());
    }
    let description = format!("unset gatepost's {}", include::INCLUDE_KEY);
    journal.apply_change(description, || build_command("--unset-all").run().map(drop))
}

/// Restores the `core.hooksPath` that version 0.2.0 overwrote.
pub(super) fn restore_hooks_path(location: &Location, journal: &mut Journal) -> Result<()> {
    let hooks_path = HooksPath::read(location)?;
    match hooks_path.replaced {
        Some(value) => set_value(location, "core.hooksPath", paths::from_bytes(&value.0).as_os_str(), journal)?,
        None if hooks_path.is_overwritten => unset_value(location, "core.hooksPath", journal)?,
        None => {}
    }
    unset_value(location, git::REPLACED_KEY, journal)
}

/// Defines `hooks` in the config, and removes gatepost's other hooks from it. An event without a command makes every git
/// command fail, so the command is set first and removed last.
pub(super) fn set_hooks(
    location: &Location,
    hooks: &[Hook],
    build_command: fn(Hook) -> String,
    journal: &mut Journal,
) -> Result<()> {
    for &hook in hooks {
        let section = hook.config_section();
        set_value(location, &format!("{section}.command"), build_command(hook).as_ref(), journal)?;
        set_value(location, &format!("{section}.event"), hook.to_string().as_ref(), journal)?;
        unset_value(location, &format!("{section}.enabled"), journal)?;
    }
    remove_hooks(location, hooks, journal)
}

/// Removes gatepost's hooks from the config, except `retained_hooks`.
pub(super) fn remove_hooks(location: &Location, retained_hooks: &[Hook], journal: &mut Journal) -> Result<()> {
    let keys = build_config_command(location).args(["--name-only", "--get-regexp", r"^hook\.gatepost-"]).run_query()?;
    let keys = keys.unwrap_or_default();
    let hooks = Hook::VARIANTS.iter().filter(|hook| !retained_hooks.contains(hook));
    hooks
        .flat_map(|hook| ["event", "enabled", "command"].map(|key| format!("{}.{key}", hook.config_section())))
        .filter(|key| keys.lines().any(|existing| existing == key.as_bytes()))
        .try_for_each(|key| unset_value(location, &key, journal))
}
