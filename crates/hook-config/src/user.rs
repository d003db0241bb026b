//! The user-level hook configuration, which serves all of a user's clones. It has its own copy of the gate binary,
//! since a hook that runs in every directory must not execute a program that it finds there.

use std::collections::BTreeSet;

use gatepost_clients::Client;
use gatepost_core::paths::Bytes;
use gatepost_core::{Error, Result, env};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::entries::{ClientHookConfig, HookScope};

/// Returns the `gatepost` directory in the user's data directory.
pub fn get_user_state() -> Result<StateDirectory> {
    let xdg_data_home = env::get_path("XDG_DATA_HOME").filter(|directory| directory.is_absolute());
    let directory = xdg_data_home.or_else(|| Some(env::home_dir()?.join(".local/share")));
    Ok(StateDirectory::from_common_dir(
        &directory.ok_or_else(|| Error::new("this user has no home directory").hint("set HOME"))?,
    ))
}

pub fn build_user_hook_config(client: Client) -> Result<ClientHookConfig> {
    Ok(ClientHookConfig { client, scope: HookScope::User, state: get_user_state()? })
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserReceipt {
    /// The version of gatepost that installed.
    pub build: String,
    /// The value of [`crate::build::hash_binary`] for the gate.
    pub gate: String,
    #[serde(flatten)]
    pub choice: crate::receipt::ClientSelection,
    /// The files and directories that did not exist before install.
    pub created: BTreeSet<Bytes>,
}
