//! The only module that reads the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::{Context, Result};

/// Holds the user's reason for overriding a git gate once.
pub const OVERRIDE: &str = "GATEPOST_OVERRIDE";
/// Set by the doctor: a git hook prints its name, runs no gate, and fails.
pub const PROBE: &str = "GATEPOST_PROBE";

/// Returns the value of the variable `name`. An empty value counts as unset.
pub fn get_var(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn get_string(name: &str) -> Option<String> {
    get_var(name).map(|value| value.to_string_lossy().into_owned())
}

pub fn get_path(name: &str) -> Option<PathBuf> {
    get_var(name).map(PathBuf::from)
}

pub fn home_dir() -> Option<PathBuf> {
    std::env::home_dir()
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir()
        .context(|| "the working directory was deleted or is unreadable")
        .map_err(|error| error.hint("change to a directory that exists"))
}

/// Returns the directory of Claude Code's user settings and session registry.
pub fn claude_config_dir() -> Option<PathBuf> {
    get_path("CLAUDE_CONFIG_DIR").or_else(|| Some(home_dir()?.join(".claude")))
}

/// Returns gatepost's directory in the user's state directory.
pub fn get_user_state_directory() -> Option<PathBuf> {
    let configured = get_path(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_STATE_HOME" });
    let base = configured.filter(|path| path.is_absolute()).or_else(|| Some(home_dir()?.join(".local/state")))?;
    Some(base.join("gatepost"))
}
