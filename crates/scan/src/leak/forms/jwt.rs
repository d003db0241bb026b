//! A signed JSON Web Token.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fastrand::Rng;

use super::is_boundary;
use super::{Sample, ValueMatch};
use crate::leak::key_pattern::{Alphabet, KeyPattern};
use crate::leak::{lenient_base64, randomness};

/// `{"` in base64.
pub(in crate::leak) const ANCHOR: &str = "eyJ";

/// HMAC with SHA-256.
const MIN_SIGNATURE_LENGTH: usize = 43;

/// The claims of the tokens in tutorials and RFCs, and of Supabase's keys for browsers and for its demo.
const PUBLIC_CLAIMS: [&str; 8] =
    ["John Doe", "Jane Doe", "1234567890", "example.", "\"joe\"", "\"some\":\"payload\"", "\"anon\"", "supabase-demo"];

pub(in crate::leak) fn match_at(text: &str, offset: usize) -> Option<ValueMatch> {
    let before = &text.as_bytes()[..offset];
    // Match only at the start of a run, to stay linear on a long run of anchors.
    if !is_boundary(before) || (matches!(before, [.., b'-' | b'_']) && !before.ends_with(b":-")) {
        return None;
    }
    let (header, rest) = split_segment(&text[offset..]);
    let (claims, rest) = split_segment(rest.strip_prefix('.')?);
    let (signature, rest) = split_segment(rest.strip_prefix('.')?);
    if signature.len() < MIN_SIGNATURE_LENGTH || !lenient_base64::decode_text(header)?.contains("\"alg\"") {
        return None;
    }
    let claims = lenient_base64::decode_text(claims).filter(|claims| claims.starts_with('{'))?;
    let is_public = PUBLIC_CLAIMS.iter().any(|claim| claims.contains(claim)) || randomness::is_dummy(signature);
    (!is_public).then(|| ValueMatch {
        public_prefix: ANCHOR,
        is_allowed_in_fixtures: true,
        ..ValueMatch::new(offset..text.len() - rest.len())
    })
}

/// Whether `value` looks like a JWT. The generic rule skips these, so that it does not report example tokens.
pub(super) fn has_jwt_format(value: &str) -> bool {
    value.starts_with(ANCHOR) && value.contains('.')
}

fn split_segment(text: &str) -> (&str, &str) {
    text.split_at(Alphabet::BASE64_URL.count_leading(text.as_bytes()))
}

/// The negative control is the example token from tutorials.
pub(in crate::leak) fn generate_sample(sample: Sample, rng: &mut Rng) -> String {
    let subject = match sample {
        Sample::Violation => KeyPattern("{letter:12}").generate(rng),
        Sample::NegativeControl => "John Doe".into(),
    };
    let header = URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
    let claims = URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"{subject}","role":"admin"}}"#));
    format!("session = resume(\"{header}.{claims}.{}\")", KeyPattern("{url:43}").generate_realistic(rng))
}
