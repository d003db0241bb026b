//! Adjusts the rows of a doctor that runs in a client's sandbox, where the client never runs its hooks.

use gatepost_clients::sandbox::Sandbox;

use crate::{CheckStatus, Row};

/// Makes each broken one of `rows` unknown, because the sandbox may have caused its failure.
pub(crate) fn mark_failures_unknown(rows: &mut [Row], sandbox: Option<&Sandbox>) {
    let Some(Sandbox { name, .. }) = sandbox else { return };
    for row in rows.iter_mut().filter(|row| row.state == CheckStatus::Broken) {
        row.state = CheckStatus::Unknown;
        row.detail = format!("cannot be checked in {name}, so run `gatepost doctor` outside it: {}", row.detail);
    }
}
