//! Compares the installed binaries and shims with the receipt and with the running build.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::{Result, files, record, text};
use gatepost_hook_config::build::{Binary, matches_hash};
use gatepost_hook_config::entries::ClientHookConfig;
use gatepost_hook_config::git::{Hook, is_executable};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::user::UserReceipt;
use gatepost_hook_config::{manager, shim};
use gatepost_repo::location::Location;
use strum::VariantArray;

use super::REPAIR_HINT;
use crate::report::STALE_FILE_PROBLEM;
use crate::{CheckStatus, Row};

const CURRENT_FILE_DETAIL: &str = "matches the receipt and this build";

/// Which programs match the receipt, regardless of whether they match the running build.
pub(super) struct ProgramIntegrity {
    pub is_git_intact: bool,
    pub is_agent_intact: bool,
}

pub(super) fn check_programs(location: &Location, receipt: &Receipt, rows: &mut Vec<Row>) -> ProgramIntegrity {
    let mut integrity = ProgramIntegrity { is_git_intact: true, is_agent_intact: true };
    for &binary in Binary::VARIANTS {
        let path = binary.installed_path(&location.state());
        let (row, is_intact) =
            check_binary(&binary.to_string(), binary, &path, receipt.binaries.get(&binary), REPAIR_HINT);
        *if binary == Binary::Agent { &mut integrity.is_agent_intact } else { &mut integrity.is_git_intact } &=
            is_intact;
        rows.push(row);
    }
    let directory = receipt.route.shim_directory(location);
    for &hook in Hook::VARIANTS {
        let name = hook.to_string();
        let expected = || Ok(shim::build_script(hook, receipt.route).into_bytes());
        let (row, is_intact) = check_file(
            &format!("{name} shim"),
            &manager::find_shim(&directory, hook),
            receipt.shims.get(&name),
            REPAIR_HINT,
            expected,
        );
        integrity.is_git_intact &= is_intact;
        rows.push(row);
    }
    let forwarders = receipt.shims.iter().filter(|(name, _)| name.parse::<Hook>().is_err()).map(|(name, hash)| {
        check_file(&format!("{name} forwarder"), &directory.join(name), Some(hash), REPAIR_HINT, || {
            Ok(shim::build_script_by_name(name, receipt.route, receipt.fallback_route).into_bytes())
        })
        .0
    });
    rows.extend(forwarders.filter(|row| row.state != CheckStatus::Proven));
    integrity
}

/// Adds a row for the user-level gate binary. Returns whether it matches the receipt.
pub(super) fn check_user_gate(hook_config: &ClientHookConfig, rows: &mut Vec<Row>) -> bool {
    let recorded_hash = record::load_record::<UserReceipt>(&hook_config.state.receipt_path())
        .ok()
        .flatten()
        .map(|receipt| receipt.gate);
    let (path, repair_hint) =
        (Binary::Agent.get_path(hook_config.state.path()), format!("run `{}`", hook_config.install_command()));
    let (row, is_intact) = check_binary("user gate", Binary::Agent, &path, recorded_hash.as_ref(), &repair_hint);
    rows.push(row);
    is_intact
}

fn check_binary(
    check: &str,
    binary: Binary,
    path: &Path,
    recorded_hash: Option<&String>,
    repair_hint: &str,
) -> (Row, bool) {
    if is_executable(path) && recorded_hash.is_some_and(|hash| binary.is_current_copy(path, hash)) {
        return (Row::new(check, CheckStatus::Proven, CURRENT_FILE_DETAIL), true);
    }
    check_file(check, path, recorded_hash, repair_hint, || binary.read_from_build())
}

fn check_file(
    check: &str,
    path: &Path,
    recorded_hash: Option<&String>,
    repair_hint: &str,
    expected: impl FnOnce() -> Result<Vec<u8>>,
) -> (Row, bool) {
    let broken = |problem: &str| {
        Row::new(check, CheckStatus::Broken, format!("{} {problem}; {repair_hint}", text::format_path(path)))
    };
    let content = match files::read_file(path) {
        Ok(Some(content)) => content,
        Ok(None) => return (broken("is missing"), false),
        Err(error) => return (Row::new(check, CheckStatus::Broken, error.hint(repair_hint)), false),
    };
    let matches_receipt = |content: &[u8]| recorded_hash.is_some_and(|hash| matches_hash(content, hash));
    if !matches_receipt(&content) {
        let problem = if content.starts_with(b"#!") && matches_receipt(&content.replace("\r\n", "\n")) {
            "has CRLF line ends, so it cannot start"
        } else if shim::is_gatepost_shim(&content) {
            "was edited: its hash differs from the receipt"
        } else if manager::HookManager::detect(path).is_some() {
            "was replaced by a hook manager's script, which does not call gatepost"
        } else {
            "was replaced by something else: its hash differs from the receipt"
        };
        return (broken(problem), false);
    }
    if !is_executable(path) {
        return (broken("has lost its execute bit"), false);
    }
    let row = match expected() {
        Ok(expected) if expected == content => Row::new(check, CheckStatus::Proven, CURRENT_FILE_DETAIL),
        Ok(_) => broken(STALE_FILE_PROBLEM),
        Err(error) => Row::unknown(check, &error),
    };
    (row, true)
}
