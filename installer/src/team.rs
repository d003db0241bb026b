//! Adds the team's session start hook to a client's tracked settings.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_clients::{Client, Event, settings};
use gatepost_core::{Error, Result, files, paths, text};
use gatepost_hook_config::team::{self, COMMAND_MARKER, TeamHook};
use serde_json::json;

use crate::settings::find_tracking_worktree;
use crate::settings_document::SettingsDocument;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TeamHookOutcome {
    Written,
    Unchanged,
    /// The file is untracked and receives the entries of `gatepost install`. If it were committed, a pull would
    /// overwrite those in every other clone.
    ReservedForInstall,
}

/// Adds or updates the hook of `client` in its team file `name` of the worktree at `root`, and preserves the rest.
pub fn write_team_hook(
    root: &Path,
    client: Client,
    name: &str,
    download_hint: Option<&str>,
) -> Result<TeamHookOutcome> {
    let file = paths::resolve_path(&root.join(name));
    if !file.starts_with(root) || client.user_files().iter().any(|user_file| paths::resolve_path(user_file) == file) {
        return Err(Error::usage(format!("{} is not a file of this repository alone", text::format_path(&file))));
    }
    if team::is_install_target(client) && find_tracking_worktree(&file)?.is_none() {
        return Ok(TeamHookOutcome::ReservedForInstall);
    }
    let (old_bytes, event_name) =
        (files::read_file(&file)?.unwrap_or_default(), client.event_name(Event::SessionStart));
    let new_bytes = match team::build_team_hook(client, download_hint) {
        TeamHook::Plugin(plugin) if old_bytes.is_empty() || old_bytes.contains_str(COMMAND_MARKER) => Ok(plugin.into()),
        TeamHook::Plugin(_) => Err(Error::new("gatepost did not write this plugin")),
        TeamHook::Command(command) if name.ends_with(".toml") => add_to_toml(&old_bytes, event_name, &command),
        TeamHook::Command(command) => add_to_json(client, &old_bytes, event_name, &command),
    };
    let new_bytes = new_bytes.map_err(|error| error.with_context(text::format_path(&file)).hint("correct the file"))?;
    if new_bytes == old_bytes {
        return Ok(TeamHookOutcome::Unchanged);
    }
    files::replace_file(&file, &new_bytes).map(|()| TeamHookOutcome::Written)
}

fn add_to_json(client: Client, bytes: &[u8], event_name: &str, command: &str) -> Result<Vec<u8>> {
    // The client may reject the comments that the editor accepts.
    client.parse_settings(bytes)?;
    let document = SettingsDocument::parse(bytes)?;
    let item = json!({ "hooks": [{ "type": "command", "command": command }] });
    document.replace_marked_item(event_name, COMMAND_MARKER, item)?;
    Ok(document.to_bytes())
}

fn add_to_toml(bytes: &[u8], event_name: &str, command: &str) -> Result<Vec<u8>> {
    // A JSON string is also a TOML string.
    let (old_text, line) = (text::decode_text(bytes)?, format!("command = {}", json!(command)));
    let new_text = match old_text.lines().find(|line| line.contains(COMMAND_MARKER)) {
        Some(old_line) => old_text.replacen(old_line, &line, 1),
        None => {
            let separator = if old_text.is_empty() { "" } else { "\n" };
            let tables = format!("[[hooks.{event_name}]]\n[[hooks.{event_name}.hooks]]");
            format!("{old_text}{separator}{tables}\ntype = \"command\"\n{line}\n")
        }
    };
    settings::parse_toml(&new_text)?;
    Ok(new_text.into())
}
