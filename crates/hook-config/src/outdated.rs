//! Detects hooks that run an older build than the running program.

use std::fmt;

use gatepost_core::{Result, VERSION, record};
use gatepost_policy::BuildVersion;
use gatepost_repo::state::StateDirectory;
use serde::Serialize;

use crate::receipt::Receipt;
use crate::user::{self, UserReceipt};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OutdatedHooks {
    /// The oldest version that a hook runs.
    pub installed_version: BuildVersion,
    /// The version of the running program.
    pub available_version: &'static str,
}

impl OutdatedHooks {
    /// Compares the running build with the receipt in `state`, and with that of the user-level hooks.
    pub fn detect(state: &StateDirectory) -> Result<Option<Self>> {
        let Some(receipt) = record::load_ignoring_corruption::<Receipt>(&state.receipt_path())? else {
            return Ok(None);
        };
        let user_receipt = match user::get_user_state() {
            Ok(user_state) => record::load_ignoring_corruption::<UserReceipt>(&user_state.receipt_path())?,
            Err(_) => None,
        };
        let builds = [receipt.build].into_iter().chain(user_receipt.map(|receipt| receipt.build));
        let oldest = builds.filter_map(|build| BuildVersion::try_from(build).ok()).min();
        Ok(oldest
            .filter(|version| version.compare_with_running().is_lt())
            .map(|installed_version| Self { installed_version, available_version: VERSION }))
    }
}

impl fmt::Display for OutdatedHooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { installed_version, available_version } = self;
        write!(
            f,
            "the hooks run gatepost {installed_version}; `gatepost install --all` upgrades them to {available_version}"
        )
    }
}
