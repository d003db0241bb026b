//! Tests of the `gatepost-installer` library.

#![cfg(test)]

mod ascii_level;
mod settings;

use gatepost_core::{Error, files};
use gatepost_fixtures::Checkout;
use gatepost_hook_config::build::Binary;
use gatepost_installer::{Install, Journal};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;
use strum::VariantArray;

fn open_repo(checkout: &Checkout) -> Repo {
    Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap()
}

/// Installs scripts that do nothing in place of the hook binaries. Returns the errors of client registration.
fn install_stubs(checkout: &Checkout) -> Vec<Error> {
    for binary in Binary::VARIANTS {
        // The installer copies the binaries from the directory of the running executable.
        let path = std::env::current_exe().unwrap().with_file_name(binary.file_name());
        files::create_atomically(&path, b"#!/bin/sh\n").unwrap();
    }
    let (repo, mut journal) = (open_repo(checkout), Journal::default());
    Install::prepare(&repo, Actor::Person, &journal).unwrap().run(&[], &mut journal).unwrap()
}
