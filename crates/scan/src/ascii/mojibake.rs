//! Recognises UTF-8 that was decoded with a legacy code page and re-encoded.

use encoding_rs::{EncoderResult, WINDOWS_1252};

/// The length in bytes of the garbled run that starts at `offset`, if one does.
pub(super) fn match_run(text: &str, offset: usize) -> Option<usize> {
    let rest = &text[offset..];
    let Some(first) = MisdecodedSequence::parse(rest) else { return match_garbled_punctuation(rest) };
    let (mut length, mut count) = (first.length, 1);
    while let Some(next) = MisdecodedSequence::parse(&rest[length..]) {
        length += next.length;
        count += 1;
    }
    (count > 1 || first.is_conclusive(text[..offset].chars().next_back(), rest[length..].chars().next()))
        .then_some(length)
}

/// Characters whose windows-1252 bytes are the UTF-8 encoding of one character.
struct MisdecodedSequence {
    bytes: [u8; 4],
    /// The length of those characters in the text, in bytes.
    length: usize,
}

impl MisdecodedSequence {
    fn parse(text: &str) -> Option<Self> {
        let mut chars = text.chars();
        let lead = u8::try_from(chars.next()?).ok()?;
        let width = match lead {
            0xC2..=0xDF => 2,
            0xE0..=0xEF => 3,
            0xF0..=0xF4 => 4,
            _ => return None,
        };
        let mut bytes = [lead, 0, 0, 0];
        for byte in &mut bytes[1..width] {
            *byte = to_continuation_byte(chars.next()?)?;
        }
        str::from_utf8(&bytes[..width]).ok()?;
        Some(Self { bytes, length: text.len() - chars.as_str().len() })
    }

    /// Whether this single sequence is mojibake. Valid text can match too: an accented letter before a closing quote.
    fn is_conclusive(&self, previous: Option<char>, next: Option<char>) -> bool {
        let follows_lowercase = previous.is_some_and(|c| c.is_ascii_lowercase());
        let precedes_lowercase = next.is_some_and(|c| c.is_ascii_lowercase());
        // Ellipsis, quotes, dashes, no-break space and soft hyphen.
        let may_end_word = matches!(self.bytes[1], 0x85 | 0x91..=0x94 | 0x96 | 0x97 | 0xA0 | 0xAB | 0xAD | 0xBB);
        match self.bytes {
            [0xC2 | 0xC3, second, ..] if may_end_word => {
                let ends_capital_word = previous.is_some_and(char::is_uppercase) && self.bytes[0] == 0xC3;
                let is_quoted_letter = matches!(
                    (previous, second),
                    (Some('\u{2018}' | '\u{201C}' | '\u{201E}'), 0x91..=0x94) | (Some('\u{AB}'), 0xBB)
                );
                precedes_lowercase || !(ends_capital_word || is_quoted_letter)
            }
            [0xC2, second, ..] => second >= 0xA0,
            [0xC3, ..] | [0xF0, 0x9F, ..] | [0xEF, 0xB8 | 0xBB | 0xBC | 0xBF, ..] => true,
            // Central European letters. A caron or a superscript after the same lead byte is valid text.
            [0xC4 | 0xC5 | 0xC8, 0x8A | 0x8E | 0x9A | 0x9E | 0xB2 | 0xB3, ..] => follows_lowercase,
            [0xC4 | 0xC5 | 0xC8, ..] => follows_lowercase || (precedes_lowercase && !may_end_word),
            // Vietnamese.
            [0xE1, 0xBA | 0xBB, ..] => precedes_lowercase,
            // Punctuation, arrows and symbols.
            [0xE2, second, ..] => !matches!(second, 0x85 | 0xA0 | 0xBB),
            _ => false,
        }
    }
}

fn to_continuation_byte(c: char) -> Option<u8> {
    let byte = match c {
        // Latin-1 maps each of these bytes to the same code point.
        '\0'..='\u{FF}' => c as u8,
        '\u{152}'..='\u{2122}' => {
            let mut byte = [0];
            let mut encoder = WINDOWS_1252.new_encoder();
            let (result, ..) =
                encoder.encode_from_utf8_without_replacement(c.encode_utf8(&mut [0; 4]), &mut byte, true);
            (result == EncoderResult::InputEmpty).then_some(byte[0])?
        }
        _ => return None,
    };
    (0x80..=0xBF).contains(&byte).then_some(byte)
}

/// Returns the byte length of a dash or quote at the start of `text` that was decoded with another code page.
fn match_garbled_punctuation(text: &str) -> Option<usize> {
    let mut chars = text.chars();
    let is_garbled = match (chars.next()?, chars.next()?) {
        // Windows-1252, which has no character for the last byte of a closing quote.
        ('\u{E2}', '\u{20AC}') => return Some(text.len() - chars.as_str().len()),
        // The Windows console, in code pages 437 and 850; then windows-1251; then Mac Roman.
        ('\u{393}', '\u{C7}' | '\u{E5}') | ('\u{D4}', '\u{C7}') | ('\u{432}', '\u{402}') | ('\u{201A}', '\u{C4}') => {
            !chars.next()?.is_ascii()
        }
        _ => false,
    };
    is_garbled.then(|| text.len() - chars.as_str().len())
}
