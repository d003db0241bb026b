//! A password in a URL.

use std::ops::Range;

use fastrand::Rng;

use super::password::{is_plausible_password, is_strong_password};
use super::{Sample, ValueMatch, choose};
use crate::leak::key_pattern::KeyPattern;
use crate::line_context::is_listed;

pub(in crate::leak) const ANCHOR: &str = "://";

const MAX_AUTHORITY_LENGTH: usize = 400;
/// Labels of the hosts in documentation.
const EXAMPLE_HOST_LABELS: &str = "example test invalid host hostname domain myhost server myserver company mycompany \
    foo bar xxx xxxxx";

/// The authority of a URL that has a password.
pub(in crate::leak) struct Login<'a> {
    pub user: &'a str,
    pub password: &'a str,
    pub password_range: Range<usize>,
    pub host: &'a str,
}

impl Login<'_> {
    pub fn has_example_host(&self) -> bool {
        self.host.split('.').any(|label| is_listed(label, EXAMPLE_HOST_LABELS))
    }

    pub fn match_password(self) -> Option<ValueMatch> {
        if self.has_example_host() {
            return None;
        }
        let Self { user, password, password_range, host } = self;
        let is_strong = is_strong_password(password);
        (is_strong || (is_remote_host(host) && password != user && is_plausible_password(password))).then(|| {
            ValueMatch {
                is_allowed_in_fixtures: !is_strong || !is_remote_host(host),
                ..ValueMatch::new(password_range)
            }
        })
    }
}

pub(in crate::leak) fn match_at(text: &str, offset: usize) -> Option<ValueMatch> {
    parse_login(text, offset)?.match_password()
}

/// Parses the authority after the `ANCHOR` at `offset`.
pub(in crate::leak) fn parse_login(text: &str, offset: usize) -> Option<Login<'_>> {
    let start = offset + ANCHOR.len();
    let is_part = |byte: &u8| byte.is_ascii_graphic() && !b"/\"'`\\,".contains(byte);
    let authority = &text[start..start + text[start..].bytes().take(MAX_AUTHORITY_LENGTH).take_while(is_part).count()];
    let (user_info, host) = authority.rsplit_once('@')?;
    let (user, password) = user_info.split_once(':')?;
    let host = host.split([':', '?', '#', ')', '>']).next()?;
    let password_range = start + user.len() + 1..start + user_info.len();
    (!user.contains(['?', '#']) && !host.is_empty()).then_some(Login { user, password, password_range, host })
}

/// Returns the parts of the scheme that `before` ends with, such as `postgresql` and `asyncpg`.
pub(in crate::leak) fn split_scheme(before: &str) -> impl Iterator<Item = &str> {
    let length = before.bytes().rev().take(40).take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'+').count();
    before[before.len() - length..].split('+')
}

/// Whether `host` is neither the local machine nor a container name, which has no dot.
pub(in crate::leak) fn is_remote_host(host: &str) -> bool {
    let is_local = ["127.", "0.0.0.0"].iter().any(|start| host.starts_with(start))
        || [".local", ".localhost", ".docker.internal"].iter().any(|end| host.ends_with(end));
    !is_local && host.contains('.') && !host.contains(['$', '{', '<', '['])
}

pub(in crate::leak) fn generate_sample(schemes: &'static str, sample: Sample, rng: &mut Rng) -> String {
    let scheme = choose(schemes, rng);
    let password = match sample {
        Sample::Violation => super::assignment::generate_secret(KeyPattern("{alnum:20}"), rng),
        Sample::NegativeControl => "${SERVICE_PASSWORD}".into(),
    };
    format!("SERVICE_URL={scheme}{ANCHOR}orders:{password}@eu1.northwind.net/orders")
}
