//! A temporary directory whose commands are isolated from the user's environment, git config and hooks.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::git::Git;
use gatepost_core::{Context, Result, env, files, paths, platform};

pub struct ScratchDirectory {
    root: PathBuf,
    _directory: tempfile::TempDir,
}

const GIT_CONFIG: &str = "[user]\nname = gatepost\nemail = doctor@gatepost.invalid\n[init]\ndefaultBranch = main\n\
                          [gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n";

impl ScratchDirectory {
    /// Creates the directory in the system's temporary directory. It is removed on drop.
    pub fn new() -> Result<Self> {
        let directory =
            tempfile::Builder::new().prefix("gatepost-").tempdir().context(|| "cannot create a scratch directory")?;
        let scratch = Self { root: paths::resolve_path(directory.path()), _directory: directory };
        files::replace_file(&scratch.home().join(".gitconfig"), GIT_CONFIG.as_bytes())?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home/scratch-user")
    }

    pub fn build_command(&self, program: impl AsRef<OsStr>, directory: &Path) -> Command {
        // With a cleared environment, `Command` avoids the slow `fork` only if the program path is absolute.
        let mut command =
            Command::new(platform::find_program(program.as_ref()).unwrap_or_else(|| program.as_ref().into()));
        command.env_clear().current_dir(directory);
        for name in platform::REQUIRED_VARIABLES.iter().chain(&["GIT_EXEC_PATH"]) {
            command.envs(env::get_var(name).map(|value| (name, value)));
        }
        command.env(if cfg!(windows) { "USERPROFILE" } else { "HOME" }, self.home());
        command.env("HOME", self.home()).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ALLOW_PROTOCOL", "file");
        command
    }

    pub fn git(&self, directory: &Path) -> Git {
        Git::from_command(self.build_command("git", directory))
    }
}
