//! The credentials of an HTTP `Authorization` header.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;

use super::{Sample, ValueMatch};
use super::{assignment, is_boundary, password};
use crate::leak::key_pattern::KeyPattern;
use crate::leak::lenient_base64;

const VALUE_LENGTHS: std::ops::Range<usize> = 16..512;

#[derive(Clone, Copy, Debug)]
pub(in crate::leak) enum Scheme {
    Basic,
    Bearer,
}

impl Scheme {
    pub const fn prefix(self) -> &'static str {
        match self {
            Self::Basic => "Basic ",
            Self::Bearer => "Bearer ",
        }
    }
}

pub(in crate::leak) fn match_at(scheme: Scheme, text: &str, offset: usize) -> Option<ValueMatch> {
    let start = offset + scheme.prefix().len();
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(byte);
    let value = &text[start..start + text[start..].bytes().take(VALUE_LENGTHS.end).take_while(is_part).count()];
    if !VALUE_LENGTHS.contains(&value.len()) || !is_boundary(&text.as_bytes()[..offset]) {
        return None;
    }
    let is_secret = match scheme {
        Scheme::Basic => {
            let login = lenient_base64::decode_text(value)?;
            let password = login.split_once(':')?.1;
            let is_chosen =
                password::is_plausible_password(password) && password.contains(|c: char| c.is_ascii_digit());
            is_chosen || password::is_strong_password(password)
        }
        Scheme::Bearer => value.len() >= 24 && assignment::is_plausible_secret(value),
    };
    is_secret.then(|| ValueMatch::new_allowed_in_fixtures(start..start + value.len()))
}

pub(in crate::leak) fn generate_sample(scheme: Scheme, sample: Sample, rng: &mut Rng) -> String {
    let secret = match sample {
        Sample::Violation => assignment::generate_secret(KeyPattern("{alnum:32}"), rng),
        Sample::NegativeControl => "YOUR_ACCESS_TOKEN_GOES_HERE".into(),
    };
    let value = match scheme {
        Scheme::Basic => STANDARD.encode(format!("deploy:{secret}")),
        Scheme::Bearer => secret,
    };
    format!("curl -H \"Authorization: {}{value}\" \"$ENDPOINT\"", scheme.prefix())
}
