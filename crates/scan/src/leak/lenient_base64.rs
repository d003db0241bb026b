//! Decodes base64 in either alphabet, with or without padding.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

pub(super) const LENIENT_DECODER: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Decodes either alphabet, padded or not, if the result is text.
pub(super) fn decode_text(encoded: &str) -> Option<String> {
    let digits: Vec<u8> = encoded.bytes().map(to_standard_digit).collect();
    String::from_utf8(LENIENT_DECODER.decode(digits).ok()?).ok().filter(|text| !text.contains(char::is_control))
}

pub(super) fn to_standard_digit(digit: u8) -> u8 {
    match digit {
        b'-' => b'+',
        b'_' => b'/',
        _ => digit,
    }
}
