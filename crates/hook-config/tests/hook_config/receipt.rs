//! The receipt of an installation.

use gatepost_clients::Client;
use gatepost_core::text::compute_sha256;
use gatepost_fixtures::Checkout;
use gatepost_hook_config::build::{hash_binary, matches_hash};
use gatepost_hook_config::receipt::Receipt;
use serde_json::{Value, json};

use crate::{create_directory, get_state};

const RECEIPT_PATH: &str = ".git/gatepost/receipt.json";

/// A receipt with only the required keys.
fn build_minimal_receipt() -> Value {
    json!({
        "version": 1,
        "build": "0.2.0",
        "complete": true,
        "route": "in-place",
        "binaries": { "gatepost-pre-commit": "0123" },
        "shims": { "pre-commit": "4567" },
        "created": ["hooks-folder", "info-folder", "exclude-file"],
    })
}

fn load_receipt(repo: &Checkout, receipt: &Value) -> Receipt {
    Receipt::load(&get_state(repo.write(RECEIPT_PATH, receipt.to_string()))).unwrap().unwrap()
}

#[test]
fn storing_a_loaded_receipt_preserves_its_keys() {
    let (repo, original) = (create_directory(), build_minimal_receipt());
    load_receipt(&repo, &original).store(&get_state(&repo)).unwrap();
    let stored: Value = serde_json::from_str(&repo.read(RECEIPT_PATH)).unwrap();
    for (key, value) in original.as_object().unwrap() {
        assert_eq!(&stored[key], value, "{key}");
    }
}

#[test]
fn receipt_without_clients_selects_the_default_client() {
    assert_eq!(load_receipt(&create_directory(), &build_minimal_receipt()).choice.clients, [Client::DEFAULT].into());
}

#[test]
fn corrupt_receipt_suggests_install() {
    let error = Receipt::load(&get_state(create_directory().write(RECEIPT_PATH, "{"))).unwrap_err();
    assert!(error.to_string().contains("run `gatepost install`"), "{error}");
}

#[test]
fn commands_keep_recorded_directory_only_if_it_is_absent() {
    let (repo, mut receipt) = (create_directory(), build_minimal_receipt());
    receipt["gitDirectory"] = json!(repo.path("host/.git"));
    let receipt = load_receipt(&repo, &receipt);
    assert_eq!(receipt.select_command_state(&get_state(&repo)).path(), repo.path("host/.git/gatepost"));
    repo.create_subdirectory("host/.git/gatepost");
    assert_eq!(receipt.select_command_state(&get_state(&repo)).path(), repo.path(".git/gatepost"));
}

#[test]
fn binary_matches_only_its_own_hash_of_either_algorithm() {
    for hash in [hash_binary(b"binary"), compute_sha256("binary")] {
        assert!(matches_hash(b"binary", &hash), "{hash}");
        assert!(!matches_hash(b"modified", &hash), "{hash}");
    }
}
