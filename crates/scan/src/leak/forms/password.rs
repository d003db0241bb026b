//! Distinguishes real passwords from templates and common examples.

use crate::leak::randomness;
use crate::line_context::is_listed;

const EXAMPLE_PASSWORDS: &str = "hunter2 x-oauth-basic s3cr3t s3cret p4ssw0rd p%40ssw0rd";

/// A literal that a person may have chosen for a real account.
pub(super) fn is_plausible_password(password: &str) -> bool {
    let is_template = password.starts_with(['$', '%', ':'])
        || password.contains(['{', '<', '[', '('])
        || ["**", "..", "%s"].iter().any(|mark| password.contains(mark));
    password.len() >= 8
        && password.is_ascii()
        && !is_template
        && password.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && password.contains(|c: char| c.is_ascii_digit() || c.is_ascii_lowercase())
        && !is_listed(password, EXAMPLE_PASSWORDS)
        && !password.to_ascii_lowercase().contains("pass")
        && !randomness::is_dummy(password)
}

/// A generated password.
pub(in crate::leak) fn is_strong_password(password: &str) -> bool {
    password.len() >= 12 && is_plausible_password(password) && !randomness::is_mostly_words(password)
}
