//! Removes gatepost's hook configuration from files that `gatepost undo` restored after an uninstall.

use gatepost_clients::Client;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Error, Result};
use gatepost_hook_config::receipt::CreatedPath;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use strum::VariantArray;

use crate::{Journal, clients};

/// Does nothing if gatepost is installed, or if `restored_paths` has no client settings file. Returns an error for each
/// file that could not be changed.
pub fn remove_restored_hooks<'a>(
    repo: &Repo,
    worktree: &Worktree,
    mut restored_paths: impl Iterator<Item = &'a RepoPath>,
) -> Result<Vec<Error>> {
    let is_settings_file = |path: &RepoPath| {
        Client::VARIANTS.iter().any(|client| path.as_bytes() == client.profile().project_file.as_bytes())
    };
    if repo.state().is_installed() || !restored_paths.any(is_settings_file) {
        return Ok(Vec::new());
    }
    // The receipt is gone, so a file that contains only gatepost's entries counts as created by gatepost.
    let created = Client::VARIANTS.iter().flat_map(|&client| CreatedPath::for_client(client, &worktree.id));
    // `repo` caches the list of worktrees from before the undo.
    let repo = Repo::open(repo.location().clone())?;
    clients::unregister_clients(&repo, &created.map(|(created, _)| created).collect(), &mut Journal::default())
}
