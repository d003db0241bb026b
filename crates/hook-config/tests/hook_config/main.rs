//! Tests of the `gatepost-hook-config` library. Shell scripts stand in for the hook binaries.

#![cfg(test)]

mod layout;
mod manager;
mod receipt;
mod shim;
mod windows_command;

use gatepost_fixtures::{Checkout, TestEnvironment};
use gatepost_repo::state::StateDirectory;

fn create_directory() -> Checkout {
    TestEnvironment::new("").create_directory("repo")
}

fn get_state(checkout: &Checkout) -> StateDirectory {
    StateDirectory::from_common_dir(&checkout.path(".git"))
}
