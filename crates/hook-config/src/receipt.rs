//! The receipt: what install wrote, and what uninstall needs in order to revert it.

use std::collections::{BTreeMap, BTreeSet};

use gatepost_clients::Client;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Result, record};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::build::Binary;
use crate::git::Route;

/// A path that did not exist before install. Uninstall removes it if nothing else has been added to it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CreatedPath {
    #[serde(rename = "hooks-folder")]
    HooksDirectory,
    #[serde(rename = "info-folder")]
    InfoDirectory,
    ExcludeFile,
    #[serde(rename = "settings-folder")]
    SettingsDirectory(WorktreeId),
    SettingsFile(WorktreeId),
    /// The settings file of a client other than [`Client::DEFAULT`], or one of its parent directories.
    ForClient(WorktreeId, String),
}

impl CreatedPath {
    /// Yields the settings file of `client` in `worktree` and then its parent directories, each with its relative path.
    pub fn for_client(client: Client, worktree: &WorktreeId) -> impl Iterator<Item = (Self, &'static str)> {
        let file = client.profile().project_file;
        std::iter::successors(Some(file), |path| Some(path.rsplit_once('/')?.0)).map(move |path| match client {
            Client::DEFAULT if path == file => (Self::SettingsFile(worktree.clone()), path),
            Client::DEFAULT => (Self::SettingsDirectory(worktree.clone()), path),
            _ => (Self::ForClient(worktree.clone(), path.to_owned()), path),
        })
    }
}

/// The clients that have hooks registered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientSelection {
    /// A receipt without this key is from a build that supported only [`Client::DEFAULT`].
    #[serde(default = "default_clients")]
    pub clients: BTreeSet<Client>,
    /// The clients were specified explicitly, so a later install does not detect others.
    #[serde(default)]
    pub clients_were_named: bool,
}

fn default_clients() -> BTreeSet<Client> {
    [Client::DEFAULT].into()
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The version of gatepost that installed.
    pub build: String,
    /// `false` from an install's first change to its last, so that the next install can finish an interrupted one.
    pub complete: bool,
    pub route: Route,
    /// Under [`Route::InPlace`], the route that takes over when another tool disables the shims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_route: Option<Route>,
    /// The values of [`crate::build::hash_binary`].
    pub binaries: BTreeMap<Binary, String>,
    /// SHA-256 hashes, by path in the shim directory.
    pub shims: BTreeMap<String, String>,
    pub created: BTreeSet<CreatedPath>,
    /// The common directory that the clients' hook commands try first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git_directory: Option<Bytes>,
    #[serde(flatten)]
    pub choice: ClientSelection,
}

impl Receipt {
    pub fn load(state: &StateDirectory) -> Result<Option<Self>> {
        record::load_record(&state.receipt_path()).map_err(|error| error.hint("run `gatepost install`"))
    }

    /// The state directory that the clients' hook commands must name. If the recorded directory does not exist here,
    /// the clone is open at a second path, and the commands stay as they are so that the clients keep trusting them.
    pub fn select_command_state(&self, state: &StateDirectory) -> StateDirectory {
        let recorded = self
            .git_directory
            .as_ref()
            .map(|directory| StateDirectory::from_common_dir(&paths::from_bytes(&directory.0)));
        recorded.filter(|recorded| !recorded.path().exists()).unwrap_or_else(|| state.clone())
    }

    pub fn store(&self, state: &StateDirectory) -> Result<()> {
        record::store_record(&state.receipt_path(), self)
    }
}
