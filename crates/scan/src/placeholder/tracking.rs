//! Recognises references to issues, pages and open questions.

use crate::line_context::{is_listed, is_word_char, last_word};

/// Whether `text` names an issue, a URL or an open question.
pub(super) fn has_reference(text: &str) -> bool {
    if text.contains("http://") || text.contains("https://") {
        return true;
    }
    let bytes = text.as_bytes();
    (1..bytes.len())
        .filter(|&offset| bytes[offset].is_ascii_digit() && !bytes[offset - 1].is_ascii_alphanumeric())
        .any(|offset| is_issue_number(&text[..offset], &text[offset..]))
}

/// `rest` starts with a digit.
fn is_issue_number(before: &str, rest: &str) -> bool {
    const STANDARDS: &str = "UTF UCS SHA ISO IEC IEEE RFC AES RSA CRC MD CP GPL LGPL BSD HTTP TLS ECMA FIPS LATIN \
                             PKCS POSIX BASE ARM X86 CHACHA GPT";
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    if after.starts_with(is_word_char) {
        return false;
    }
    let mut head = before.chars();
    let separator = head.next_back();
    let name = last_word(head.as_str());
    match separator {
        Some('#') => !head.as_str().ends_with('&'),
        Some('-') if is_listed(name, "gh bpo issue bug") => true,
        // An issue tracker's project key.
        Some('-') => {
            let is_key = name.len() >= 2 && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
            is_key && name.starts_with(char::is_alphabetic) && !is_listed(name, STANDARDS)
        }
        Some(' ' | ':') => is_listed(name, "issue bug ticket pr"),
        Some('/') => is_listed(name, "b issue issues pull com dev org"),
        Some('(') => is_listed(name, "TODO FIXME XXX TBD") && after.starts_with(')'),
        _ => false,
    }
}

/// The open question's id that `text` starts with: `OQ-3`, or with a prefix, `OQ-AUTH-3`.
pub(super) fn parse_question_id(text: &str) -> Option<&str> {
    const MAX_ID_LENGTH: usize = 32;
    let rest = text.strip_prefix("OQ-")?;
    let length = rest.bytes().take(MAX_ID_LENGTH).take_while(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'-')).count();
    let last_digit = rest[..length].rfind(|c: char| c.is_ascii_digit())?;
    Some(&text[.."OQ-".len() + last_digit + 1])
}

pub(super) fn find_question_ids(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("OQ-")
        .filter(|&(offset, _)| !text[..offset].ends_with(is_word_char))
        .filter_map(|(offset, _)| parse_question_id(&text[offset..]))
}
