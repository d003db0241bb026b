//! The directory that holds a clone's hook binaries, and its shims unless those are in git's hooks directory.
//!
//! Hooks run outside an agent's sandbox, so these files are under `.git/hooks`, which the sandbox makes read-only.

use std::path::PathBuf;

use gatepost_repo::state::StateDirectory;

/// `<git-common-dir>/hooks/gatepost`, or the state directory if `hooks` is a symbolic link: its target may be tracked
/// or shared with other clones. An installation that was moved behind a link stays where it is.
pub fn select_program_directory(state: &StateDirectory) -> PathBuf {
    let hooks_directory = state.path().with_file_name("hooks");
    let preferred = hooks_directory.join("gatepost");
    if preferred.exists() || !hooks_directory.is_symlink() { preferred } else { state.path().to_owned() }
}

/// The directory in use. It is the state directory until a 0.2.0 installation is upgraded.
pub fn find_program_directory(state: &StateDirectory) -> PathBuf {
    let selected = select_program_directory(state);
    if !selected.exists() && state.join("bin").exists() { state.path().to_owned() } else { selected }
}
