//! Registers the clients' hooks once, in the user's settings, for every clone that has gatepost installed.

use std::path::{Path, PathBuf};

use gatepost_clients::Client;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Error, Result, VERSION, record, text};
use gatepost_hook_config::build::{Binary, hash_binary};
use gatepost_hook_config::user::{self, UserReceipt};
use gatepost_repo::state::StateDirectory;
use strum::VariantArray;

use crate::clients::{wrap_register_error, wrap_unregister_error};
use crate::settings::SettingsFile;
use crate::{Journal, client_selection};

fn get_settings_file(client: Client, state: &StateDirectory) -> Result<SettingsFile> {
    let path = client.user_file().ok_or_else(|| Error::new("this user has no home directory").hint("set HOME"))?;
    Ok(SettingsFile::new(client, &path, state.join("earlier-settings").join(client.to_string())))
}

fn to_receipt_key(path: &Path) -> Bytes {
    Bytes(paths::to_bytes(path).into())
}

/// Lists `path` and its ancestors, up to the first that exists.
fn list_missing_ancestors(path: &Path) -> Vec<Bytes> {
    path.ancestors().take_while(|path| !path.exists()).map(to_receipt_key).collect()
}

/// Returns an error for each client that could not be registered; everything else is installed.
pub fn install_for_user(requested: &[Client], journal: &mut Journal) -> Result<Vec<Error>> {
    let (state, gate) = (user::get_user_state()?, Binary::Agent.read_from_build()?);
    let load_receipt = || record::load_ignoring_corruption::<UserReceipt>(&state.receipt_path());
    let select = |previous: Option<&UserReceipt>| {
        client_selection::select_clients(previous.map(|receipt| &receipt.choice), requested, Client::is_detected)
    };
    // Checked before taking the lock, which creates the directory.
    if select(load_receipt()?.as_ref()).clients.is_empty() {
        return Err(Error::new("no agent client was found").hint("name one with --agent"));
    }
    let mut created = list_missing_ancestors(state.path());
    let _lock = journal.acquire_lock(&state)?;
    let previous = load_receipt()?;
    let choice = select(previous.as_ref());
    let clients = choice.clients.clone();
    created.extend(previous.into_iter().flat_map(|previous| previous.created));
    for &client in &clients {
        created.extend(list_missing_ancestors(&get_settings_file(client, &state)?.path));
    }
    let (build, created) = (VERSION.to_owned(), created.into_iter().collect());
    journal.store_record(&state.receipt_path(), &UserReceipt { build, gate: hash_binary(&gate), choice, created })?;
    journal.write_binary(&Binary::Agent.get_path(state.path()), &gate, &state)?;

    let mut register = |client| {
        let file = get_settings_file(client, &state)?;
        if file.find_tracking_worktree()?.is_some() {
            let cause = format!("{} is tracked, and install changes no tracked file", text::format_path(&file.path));
            return Err(
                Error::new(cause).hint("untrack it, or configure each clone separately with `gatepost install`")
            );
        }
        file.register(&user::build_user_hook_config(client)?, journal, |_| Ok(()))
    };
    let errors =
        clients.into_iter().filter_map(|client| Some(wrap_register_error(client, register(client).err()?))).collect();
    journal.remarks.push("these hooks act only in a clone where `gatepost install` has been run".to_owned());
    Ok(errors)
}

pub fn uninstall_for_user(journal: &mut Journal) -> Result<Vec<Error>> {
    let state = user::get_user_state()?;
    let lock = if state.path().exists() { journal.acquire_lock(&state)? } else { None };
    let created = record::load_ignoring_corruption::<UserReceipt>(&state.receipt_path())?.unwrap_or_default().created;
    let mut unregister = |client| {
        let file = get_settings_file(client, &state)?;
        file.unregister(created.contains(&to_receipt_key(&file.path)), journal)
    };
    let errors: Vec<_> = Client::VARIANTS
        .iter()
        .filter_map(|&client| Some(wrap_unregister_error(client, unregister(client).err()?)))
        .collect();
    drop(lock);
    if errors.is_empty() {
        // Remove entries by name, since the user may keep other files in this directory.
        let gate = Binary::Agent.get_path(state.path());
        journal.remove_binaries(state.path(), &state)?;
        ["earlier-settings", "mutex"].iter().try_for_each(|name| journal.remove_tree(&state.join(name)))?;
        journal.remove_file(&state.receipt_path())?;
        gate.ancestors().skip(1).take(2).for_each(|directory| journal.remove_if_empty(directory));
        // In reverse order, a directory comes after its contents.
        let paths: Vec<PathBuf> = created.iter().rev().map(|path| paths::from_bytes(&path.0)).collect();
        paths.iter().for_each(|directory| journal.remove_if_empty(directory));
    }
    if journal.has_changed() {
        journal
            .remarks
            .push("in each clone that relied on these hooks, `gatepost install` registers its own".to_owned());
    }
    Ok(errors)
}
