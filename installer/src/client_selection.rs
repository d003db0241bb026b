//! Selects the clients that an install registers. It only adds to the previous selection, so it cannot disable a gate.

use gatepost_clients::Client;
use gatepost_hook_config::receipt::ClientSelection;
use strum::VariantArray;

/// Adds the `requested` clients to `previous`. If none was ever requested, adds those that `should_include` accepts.
pub(crate) fn select_clients(
    previous: Option<&ClientSelection>,
    requested: &[Client],
    mut should_include: impl FnMut(Client) -> bool,
) -> ClientSelection {
    let mut selection = previous.cloned().unwrap_or_default();
    selection.clients.extend(requested);
    selection.clients_were_named |= !requested.is_empty();
    for &client in Client::VARIANTS {
        if !selection.clients_were_named && !selection.clients.contains(&client) && should_include(client) {
            selection.clients.insert(client);
        }
    }
    selection
}
