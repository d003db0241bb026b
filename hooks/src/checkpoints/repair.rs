//! Reinstalls hook configuration that a call deleted.

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::store::Store;
use gatepost_checkpoints::version::Version;
use gatepost_clients::{Client, settings};
use gatepost_core::{Result, files, text};
use gatepost_hook_config::git::Hook;
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::{manager, shim};
use gatepost_repo::Repo;
use gatepost_repo::location::{Location, Worktree};
use strum::VariantArray;

/// Restores each client settings file from which `record` removed gatepost's entries. Returns a line for each.
pub(super) fn restore_client_settings(repo: &Repo, worktree: &Worktree, record: &CallRecord) -> Result<Vec<String>> {
    let (store, mut messages) = (Store::new(repo), Vec::new());
    for client in Client::VARIANTS {
        let mut changes = record.changes.files.iter();
        let Some(change) = changes.find(|it| it.key.as_bytes() == client.profile().project_file.as_bytes()) else {
            continue;
        };
        let Some(Version::File { mode, content }) = &change.before else { continue };
        let path = client.project_file(worktree);
        if content.is_committed() || client.is_registered(&path) || change.key.has_symlink_ancestor(&worktree.root) {
            continue;
        }
        let previous = store.read_content(repo, &change.key, content)?;
        let current_id = files::read_file(&path)?.map(|bytes| store.compute_id(&bytes)).transpose()?;
        // The version that is replaced is in the record.
        let is_saved = current_id == change.after.as_ref().and_then(Version::content).map(|content| content.id);
        if is_saved && client.parse_settings(&previous).is_ok_and(|it| settings::has_gatepost_entries(&it)) {
            files::replace_with_mode(&path, &previous, *mode)?;
            messages.push(format!(
                "call {} removed gatepost's hooks from {}, so that file was restored",
                record.id, change.key
            ));
        }
    }
    Ok(messages)
}

/// Writes the git hooks that are missing, if this build would write the same as the installation did.
pub(super) fn restore_shims(location: &Location) -> Result<Vec<String>> {
    let Some(receipt) = Receipt::load(&location.state()).ok().flatten().filter(|it| it.complete) else {
        return Ok(Vec::new());
    };
    let (directory, mut messages) = (receipt.route.shim_directory(location), Vec::new());
    for &hook in Hook::VARIANTS {
        let path = manager::find_shim(&directory, hook);
        if files::get_metadata(&path)?.is_none() {
            let script = shim::build_script(hook, receipt.route);
            if receipt.shims.get(&hook.to_string()) == Some(&text::compute_sha256(&script)) {
                files::replace_executable(&path, script.as_bytes())?;
                messages.push(format!("git's {hook} hook was missing, so it was installed again"));
            }
        }
    }
    Ok(messages)
}
