//! Getting gatepost to every clone of a team, and keeping it up to date.

mod client_worktrees;
mod min_version;
mod plugin;
mod team;
mod upgrade;

use gatepost_fixtures::Checkout;

/// Makes the clone's receipt say that `version` installed it.
fn set_installed_version(repo: &Checkout, version: &str) {
    let build = |version: &str| format!("\"build\":\"{version}\"");
    repo.replace(".git/gatepost/receipt.json", &build(env!("CARGO_PKG_VERSION")), &build(version));
}
