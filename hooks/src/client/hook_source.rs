//! Which hook configuration started this process. A client may load several, and exactly one must respond.

use std::path::Path;

use gatepost_clients::{Client, Payload, SettingsCoverage};
use gatepost_core::{Error, Result, env, text};
use gatepost_hook_config::build::Binary;
use gatepost_hook_config::entries::USER_LEVEL_FLAG;
use gatepost_hook_config::user;
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, WorktreeId};

#[derive(Debug, Clone, Copy)]
pub(super) struct HookSource {
    /// The client whose settings have the entry. Some clients also load those of [`Client::DEFAULT`].
    pub registered_for: Client,
    pub is_user_level: bool,
}

impl HookSource {
    pub fn from_arguments() -> Result<Self> {
        let mut hook_source = Self { registered_for: Client::DEFAULT, is_user_level: false };
        for arg in std::env::args_os().skip(1) {
            if arg == USER_LEVEL_FLAG {
                hook_source.is_user_level = true;
            } else {
                let unknown_argument_error =
                    || Error::new(format!("unknown argument {}", text::quote_name(arg.as_encoded_bytes())));
                let parsed_client = arg.to_str().and_then(|name| name.parse().ok());
                hook_source.registered_for =
                    parsed_client.ok_or_else(|| unknown_argument_error().hint("run `gatepost install`"))?;
            }
        }
        Ok(hook_source)
    }

    /// The user-level hook ignores repositories without gatepost, and one client's hook ignores another client that
    /// has its own. `input` is the sender and its payload, or `None` if that could not be read.
    pub fn should_respond(self, input: Option<&(Client, Payload)>) -> bool {
        let locate = |directory: &Path| Location::find_containing(directory).ok().flatten();
        let is_installed = |directory: &Path| locate(directory).is_some_and(|location| location.state().is_installed());
        let Some((sender, payload)) = input else {
            return !self.is_user_level
                || env::current_dir().is_ok_and(|current_directory| is_installed(&current_directory));
        };
        let directories = || payload.start_directory().into_iter().chain(payload.cwd().ok());
        let has_own_hooks = |client: Client| {
            let home_worktree = directories().next().and_then(|directory| locate(&directory)?.worktree());
            client.is_registered_for_user()
                || home_worktree.is_some_and(|home_worktree| client.is_registered(&client.project_file(&home_worktree)))
        };
        (!self.is_user_level || directories().any(|directory| is_installed(&directory)))
            && (*sender == self.registered_for || !has_own_hooks(*sender))
    }

    /// Whether the hook at the other level (user or clone) can still respond to a session with this `home_worktree`.
    pub fn is_other_level_registered(self, clone: &Location, home_worktree: Option<&WorktreeId>) -> bool {
        let client = self.registered_for;
        if !self.is_user_level {
            return client.is_registered_for_user()
                && user::get_user_state().is_ok_and(|state| Binary::Agent.get_path(state.path()).exists());
        }
        let worktrees =
            Repo::open(clone.clone()).and_then(|repo| client.list_settings_worktrees(&repo)).unwrap_or_default();
        let mut applicable = worktrees.iter().filter(|worktree| {
            client.profile().coverage == SettingsCoverage::Clone || Some(&worktree.id) == home_worktree
        });
        applicable.any(|worktree| client.is_registered(&client.project_file(worktree)))
            && Binary::Agent.installed_path(&clone.state()).exists()
    }
}
