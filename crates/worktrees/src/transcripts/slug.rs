//! The directory name under which Claude Code stores the transcripts of a working directory.

use std::path::Path;

const MAX_SLUG_LENGTH: usize = 200;

/// The client works on UTF-16, so a character outside the basic plane becomes two dashes.
pub fn compute_slug(directory: &Path) -> String {
    let units: Vec<u16> = directory.to_string_lossy().encode_utf16().collect();
    let to_slug_char = |&unit: &u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let slug: String = units.iter().take(MAX_SLUG_LENGTH).map(to_slug_char).collect();
    if units.len() <= MAX_SLUG_LENGTH {
        return slug;
    }
    let hash = units.iter().fold(0_i32, |hash, &unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let quotients = std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|&rest| rest > 0));
    let digits: Vec<_> = quotients.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{slug}-{}", digits.iter().rev().collect::<String>())
}
