//! A JSON Web Key with a private or symmetric member (RFC 7518).

use super::ScannedText;
use crate::leak::forms::ValueMatch;
use crate::leak::forms::assignment::skip_bytes;
use crate::leak::key_pattern::Alphabet;
use crate::leak::randomness;

/// A 4096-bit RSA key with all its members has about 3,200 characters.
const MAX_KEY_BYTES: usize = 4000;
/// 128 bits in base64.
const MIN_MEMBER_LENGTH: usize = 22;

/// Matches the `d` or `k` member of the object that has the member name `kty` at `offset`.
pub(super) fn match_at(scanned: &ScannedText, offset: usize) -> Option<ValueMatch> {
    let bytes = scanned.text.as_bytes();
    let key_type = skip_to_member_value(bytes, offset, "kty".len())?;
    let is_symmetric = key_type.starts_with(b"oct");
    // Any random string is a valid symmetric key, so documentation shows complete ones.
    let context = scanned.slice_around(offset, 200);
    if is_symmetric && ["xample", "code-block", "```"].iter().any(|marker| context.contains(marker)) {
        return None;
    }
    let before = &bytes[offset.saturating_sub(MAX_KEY_BYTES)..offset];
    let after = &bytes[offset..bytes.len().min(offset + MAX_KEY_BYTES)];
    let start = offset - before.len() + memchr::memrchr(b'{', before)?;
    let object = &bytes[start..offset + memchr::memchr(b'}', after)?];
    memchr::memchr_iter(if is_symmetric { b'k' } else { b'd' }, object).find_map(|index| {
        let value = skip_to_member_value(bytes, start + index, 1)?;
        let value_start = bytes.len() - value.len();
        let range = value_start..value_start + Alphabet::BASE64_URL.count_leading(value);
        let is_truncated = bytes.get(range.end) == Some(&b'.');
        (range.len() >= MIN_MEMBER_LENGTH && !is_truncated && randomness::is_random(&scanned.text[range.clone()]))
            .then(|| ValueMatch::new_allowed_in_fixtures(range))
    })
}

/// Returns the bytes after the opening quote of the value, if a whole member name of `name_length` is at `offset`.
fn skip_to_member_value(bytes: &[u8], offset: usize, name_length: usize) -> Option<&[u8]> {
    if !b"\"' \t\n{,".contains(bytes[..offset].last()?) {
        return None;
    }
    let rest = skip_bytes(&bytes[offset + name_length..], b"\\\"' ", 4).strip_prefix(b":")?;
    match skip_bytes(rest, b" \t\r\n\\", 40) {
        [b'"' | b'\'', value @ ..] => Some(value),
        _ => None,
    }
}
