//! `gatepost plugin-hook`, which the Claude Code plugin runs at the start of a session. It checks no tool call: the
//! hooks that `gatepost install` registers do.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_clients::{Client, Payload};
use gatepost_console as console;
use gatepost_core::{Context, Result, env, files, paths, text};
use gatepost_hook_config::outdated::OutdatedHooks;
use gatepost_hook_config::team;
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;

/// The plugin's persistent directory.
const DATA_DIRECTORY_VARIABLE: &str = "CLAUDE_PLUGIN_DATA";

/// Always exits 0, because the client shows no output of a hook that fails.
pub fn run() -> Result<Exit> {
    let message = build_message().unwrap_or_else(|error| Some(format!("this clone could not be checked: {error}")));
    message
        .iter()
        .for_each(|message| console::print_json_line(&team::build_session_start_reply(Client::DEFAULT, message)));
    Ok(Exit::Clean)
}

fn build_message() -> Result<Option<String>> {
    let (_, payload) = Client::DEFAULT.read_payload(std::io::stdin())?;
    let Some(location) = Location::find_containing(&payload.cwd()?)? else { return Ok(None) };
    if location.state().is_installed() {
        let program = text::quote_shell_path(&std::env::current_exe().context(|| "cannot find the running program")?);
        let outdated = OutdatedHooks::detect(&location.state())?;
        return Ok(outdated.map(|outdated| format!("{outdated}. Run it in another terminal; the program is {program}")));
    }
    let has_policy = |root: &Path| gatepost_policy::FILE_NAMES.iter().any(|name| root.join(name).exists());
    let should_report = !has_team_hook(&payload)?
        && (location.root.as_deref().is_some_and(has_policy) || record_first_session(&location)?);
    Ok(should_report.then(|| team::describe_unguarded_clone("Type /gatepost:install to guard it.")))
}

/// Whether the session has loaded the hook of `gatepost init --team`, which reports the same.
fn has_team_hook(payload: &Payload) -> Result<bool> {
    let Some((directory, name)) = payload.start_directory().zip(Client::DEFAULT.profile().team_file) else {
        return Ok(false);
    };
    let settings = files::read_with_size_limit(&directory.join(name), 1)?;
    Ok(settings.is_some_and(|settings| settings.contains_str(team::COMMAND_MARKER)))
}

/// Returns `true` only for the first session in the clone at `location`.
fn record_first_session(location: &Location) -> Result<bool> {
    let Some(data_directory) = env::get_path(DATA_DIRECTORY_VARIABLE) else { return Ok(true) };
    let marker_name = text::compute_short_hash(paths::to_bytes(&location.common_dir));
    files::create_exclusive(&data_directory.join("notified").join(marker_name))
}
