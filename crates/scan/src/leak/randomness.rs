//! Distinguishes randomly generated values from typed ones. Values are ASCII.

/// Words in placeholder keys. They also occur in random text, so only lower, upper and title case count.
const DUMMY_WORDS: &str = "example sample dummy fake test mock your placeholder change redacted replace insert secret \
    passw private token invalid xxxx deadbeef foobar qwerty asdf";

/// Prefixes of published keys: those of the Azure Storage and Cosmos DB emulators, of RFC 6749, and of the
/// first account of Hardhat and Anvil.
const PUBLISHED_KEY_PREFIXES: [&str; 6] =
    ["Eby8vdM02xNO", "gX1fBat3bV", "C2y6yDjf5/R+", "2YotnFZFEj", "tGzv3JOkF0", "ac0974bec39a"];

/// For each letter from a to z, those that often follow it in English and in identifiers.
const COMMON_NEXT_LETTERS: &str = "bcdfgiklmnprstuvwxy aeijlorsuy acehiklorstuy adeilorsuy abcdefgilmnpqrstvwxy aefilortuy \
    aeghilnorsu aeimortu abcdefglmnoprstvxz aeosu aeins adefilopstuvy abeilmopsu acdefgiklnopstuvy \
    abcdefgiklmnoprstuvwx aehiloprstuy u acdefgiklmnorstuvy acehiklmopstuwy acehilmoprstuwy abcdefgilmnprst aeio \
    aehinors aceipt eilmnopst aeio";

/// Whether `value` is neither a placeholder nor mostly words.
pub(super) fn is_random(value: &str) -> bool {
    !is_dummy(value) && !is_mostly_words(value)
}

pub(super) fn is_dummy(value: &str) -> bool {
    let bytes = value.as_bytes();
    count_distinct_bytes(bytes) < (bytes.len() / 2).min(9)
        || has_regular_sequence(bytes)
        || has_dummy_word(value)
        || PUBLISHED_KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

pub(super) fn has_dummy_word(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    DUMMY_WORDS.split(' ').filter(|word| lower.contains(word)).any(|word| {
        lower.match_indices(word).any(|(offset, _)| {
            let spelling = &value.as_bytes()[offset..offset + word.len()];
            spelling[1..].iter().all(u8::is_ascii_lowercase) || spelling.iter().all(u8::is_ascii_uppercase)
        })
    })
}

pub(super) fn count_distinct_bytes(bytes: &[u8]) -> usize {
    bytes.iter().fold(0u128, |seen, byte| seen | (1 << (byte & 127))).count_ones() as usize
}

/// Whether `bytes` has an improbably long ascending (`123456`, `a1b2c3d4`) or repeating (`000000`, `abcabc`) run.
pub(super) fn has_regular_sequence(bytes: &[u8]) -> bool {
    // Long keys have internal structure and more runs by chance.
    let length = if bytes.len() > 100 { 16 } else { 5 + usize::from(bytes.len() > 40) };
    let has_run = |distance: usize, step: u8, length: usize| {
        let mut run_length = 0;
        bytes.iter().zip(bytes.iter().skip(distance)).any(|(earlier, later)| {
            let continues = later.to_ascii_lowercase().wrapping_sub(earlier.to_ascii_lowercase()) == step;
            run_length = if continues { run_length + 1 } else { 0 };
            run_length >= length
        })
    };
    has_run(1, 1, length)
        || has_run(2, 1, length + 1)
        || has_run(1, 0, length)
        || (2..=8).any(|period| has_run(period, 0, length + 2))
}

/// Whether at least 60% of the letters and digits of `value` are in words, in any case convention.
pub(super) fn is_mostly_words(value: &str) -> bool {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || (a.is_ascii_uppercase() && b.is_ascii_uppercase()))
    };
    let word_byte_count: usize = value
        .as_bytes()
        .chunk_by(same_word)
        .map(strip_leading_acronym)
        .filter(|piece| is_word(piece))
        .map(<[u8]>::len)
        .sum();
    word_byte_count * 5 >= value.bytes().filter(u8::is_ascii_alphanumeric).count() * 3
}

/// Whether `value` is short segments that rarely switch between letters, digits and cases, like `tpm2b_ecc_ctx`.
pub(super) fn is_identifier(value: &str) -> bool {
    let is_switch = |[a, b]: &&[u8; 2]| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit() || (a.is_ascii_lowercase() && b.is_ascii_uppercase()))
    };
    let segments = || value.split(['_', '-', '.', '/']);
    segments().count() > 2
        && segments().all(|segment| segment.len() < 20)
        && !segments().all(|segment| segment.bytes().all(|byte| byte.is_ascii_hexdigit()))
        && value.as_bytes().array_windows().filter(is_switch).count() * 6 < value.len()
}

/// Returns `Server` for `HTTPServer`.
fn strip_leading_acronym(piece: &[u8]) -> &[u8] {
    &piece[piece.iter().position(u8::is_ascii_lowercase).unwrap_or(0).saturating_sub(1)..]
}

fn is_word(letters: &[u8]) -> bool {
    let is_rare = |pair: &&[u8]| {
        let next_letters = COMMON_NEXT_LETTERS.split(' ').nth(usize::from(pair[0].to_ascii_lowercase() - b'a'));
        !next_letters.is_some_and(|next_letters| next_letters.as_bytes().contains(&pair[1].to_ascii_lowercase()))
    };
    letters.len() >= 3 && letters.windows(2).filter(is_rare).count() * 6 <= letters.len()
}
