//! The hook that a team commits, so that a clone without gatepost reports that at the start of an agent session.

use gatepost_clients::{Client, Event, Reply};
use gatepost_core::text;
use serde_json::Value;

use crate::entries::plugin;
use crate::powershell;

/// The comment that identifies the hook's command or plugin.
pub const COMMAND_MARKER: &str = "# written by gatepost init --team";
/// The clients that load the team file of [`Client::DEFAULT`]. Each ignores the reply fields of the others.
const DEFAULT_FILE_CLIENTS: [Client; 3] = [Client::DEFAULT, Client::Copilot, Client::Cursor];

pub enum TeamHook {
    /// A shell command for the `SessionStart` event.
    Command(String),
    /// The content of a plugin file.
    Plugin(String),
}

/// Whether the team file of `client` is the file that `gatepost install` writes. Where that is tracked, only the
/// user-level hooks can guard the client.
pub fn is_install_target(client: Client) -> bool {
    client.profile().team_file == Some(client.profile().project_file)
}

/// Builds the reply that shows `message` to the person and to the model at the start of a session of `client`.
pub fn build_session_start_reply(client: Client, message: &str) -> Value {
    let (notice, context) = (format!("gatepost: {message}"), format!("gatepost: tell the person that {message}"));
    let reply = Reply { notice: Some(&notice), context: Some(&context), decision: None };
    let clients = if client == Client::DEFAULT { &DEFAULT_FILE_CLIENTS } else { std::slice::from_ref(&client) };
    let replies = clients.iter().filter_map(|client| client.build_reply(Event::SessionStart, reply));
    replies.filter_map(|reply| reply.as_object().cloned()).flatten().collect()
}

/// `instruction` says how to install gatepost in the clone.
pub fn describe_unguarded_clone(instruction: &str) -> String {
    format!("this clone is unguarded: no edit, command or commit is checked, and none can be undone. {instruction}")
}

/// Builds a hook that runs no file of the repository. `download_hint` says how to get the `gatepost` program.
pub fn build_team_hook(client: Client, download_hint: Option<&str>) -> TeamHook {
    let download_hint = download_hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
    let mut commands = "`gatepost install`".to_owned();
    if is_install_target(client) {
        commands = format!("`gatepost install --user --agent {client}` and {commands}");
    }
    let instruction = format!("Get the gatepost program{download_hint} if you lack it, then run {commands} here.");
    let reply = build_session_start_reply(client, &describe_unguarded_clone(&instruction));
    match client.adapter().plugin_source() {
        Some(source) => TeamHook::Plugin(plugin::build_team_plugin(&format!("// {COMMAND_MARKER}"), &reply, source)),
        None => TeamHook::Command(build_team_command(client, &reply)),
    }
}

/// Builds the command that prints `reply` in an unguarded clone. It is committed, so it must run on every system.
fn build_team_command(client: Client, reply: &Value) -> String {
    const FIND_GIT_DIRECTORY: &str = "git -c safe.bareRepository=explicit rev-parse --git-common-dir";
    let reply = reply.to_string().replace("#>", r"#\u003e");
    let mut sh_condition = r#"[ -e "$git_dir/gatepost/receipt.json" ]"#.to_owned();
    let mut powershell_condition = "(Test-Path -LiteralPath $git_dir/gatepost/receipt.json)".to_owned();
    if is_install_target(client) {
        sh_condition +=
            &format!(r#" && grep -qs '"{client}"' "${{XDG_DATA_HOME:-$HOME/.local/share}}/gatepost/receipt.json""#);
        powershell_condition += &format!(
            " -and (Get-Content -ErrorAction Ignore -LiteralPath ((@($env:XDG_DATA_HOME, ((Convert-Path ~) + '/.local/share')) \
             -ne $null)[0] + '/gatepost/receipt.json')) -match '\\x22{client}\\x22'"
        );
    }
    powershell::combine_scripts(
        &format!(
            "git_dir=$({FIND_GIT_DIRECTORY} 2>/dev/null) || exit 0; {sh_condition} || printf '%s\\n' {} {COMMAND_MARKER}",
            text::quote_shell_word(&reply)
        ),
        &format!(
            "$git_dir = {FIND_GIT_DIRECTORY} 2>$null; if ($git_dir -and !({powershell_condition})) {{ {} }}; exit 0",
            powershell::quote_string(&reply)
        ),
    )
}
