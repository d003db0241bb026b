//! Extracts ASCII text that is stored at another character width than the rest of the file.
//!
//! NUL-interleaved ASCII covers UTF-16 and UTF-32 in either byte order, with no byte order mark and at any offset: a
//! whole file, a string in an executable, or the lines that PowerShell appended to a UTF-8 file.

use super::report::Candidate;
use crate::Text;

/// Shorter runs of interleaved characters occur by chance in binary data.
const MIN_RUN_LENGTH: usize = 6;
/// No credential is shorter.
const MIN_SINGLE_BYTE_RUN_LENGTH: usize = 16;
/// The size of a code unit, and the index of the byte in it that is not NUL.
const LAYOUTS: [(usize, usize); 4] = [(2, 0), (2, 1), (4, 0), (4, 3)];

/// ASCII text, and where each of its bytes came from.
#[derive(Default)]
pub(super) struct Projection {
    pub text: String,
    /// Offsets in the decoded file.
    offsets: Vec<u32>,
}

impl Projection {
    fn push(&mut self, byte: u8, offset: usize) {
        self.text.push(char::from(byte));
        self.offsets.push(u32::try_from(offset).unwrap_or(u32::MAX));
    }

    /// Converts the range of `candidate` to a range of `content`. Returns `None` for a match of the path alone.
    pub fn map_back<'a>(&self, candidate: Candidate<'a>, content: &str) -> Option<Candidate<'a>> {
        let offsets = self.offsets.get(candidate.range.clone())?;
        let start = content.floor_char_boundary(*offsets.first()? as usize);
        let range = start..content.ceil_char_boundary(*offsets.last()? as usize + 1);
        Some(Candidate { range, normalized: Some(candidate.secret(&self.text).to_owned()), ..candidate })
    }
}

/// Returns the projections of `text` that are not empty. UTF-8 without NUL has none.
pub(super) fn list_projections<'a>(text: &'a Text) -> impl Iterator<Item = Projection> + 'a {
    let content = text.as_str().as_bytes();
    let layouts = if memchr::memchr(0, content).is_some() { LAYOUTS.as_slice() } else { &[] };
    let interleaved = layouts.iter().map(move |&(unit_size, index)| project_interleaved(content, unit_size, index));
    interleaved.chain(project_single_bytes(text)).filter(|projection| !projection.text.is_empty())
}

fn is_text_byte(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')
}

/// Joins the runs of code units that hold an ASCII character at `index` and NUL elsewhere.
fn project_interleaved(content: &[u8], unit_size: usize, index: usize) -> Projection {
    let is_ascii_unit = |unit: &&[u8]| {
        is_text_byte(unit[index]) && unit.iter().enumerate().all(|(position, &byte)| position == index || byte == 0)
    };
    let (mut projection, mut offset) = (Projection::default(), 0);
    while let Some(distance) = memchr::memchr(0, &content[offset..]) {
        let nul_offset = offset + distance;
        let nul_end = nul_offset + content[nul_offset..].iter().take_while(|&&byte| byte == 0).count();
        let start = if index == 0 { nul_offset.saturating_sub(1) } else { nul_end.saturating_sub(index) };
        let length = content[start..].chunks_exact(unit_size).take_while(is_ascii_unit).count();
        let end = start + length * unit_size;
        if length >= MIN_RUN_LENGTH {
            (start + index..end).step_by(unit_size).for_each(|position| projection.push(content[position], position));
            projection.push(b'\n', end - 1);
        }
        offset = end.max(nul_end);
    }
    projection
}

/// Returns the bytes of a file with a UTF-16 byte order mark, if a tool has appended single-byte text to it.
fn project_single_bytes(text: &Text) -> Option<Projection> {
    let body = &text.as_bytes()[text.bom().len()..];
    if !text.is_utf16() || body.split(|&byte| !is_text_byte(byte)).all(|run| run.len() < MIN_SINGLE_BYTE_RUN_LENGTH) {
        return None;
    }
    let characters = text.as_str().char_indices();
    let offsets = characters.flat_map(|(offset, character)| std::iter::repeat_n(offset, 2 * character.len_utf16()));
    let mut projection = Projection::default();
    for (&byte, offset) in body.iter().zip(offsets) {
        projection.push(if byte.is_ascii() { byte } else { 0 }, offset);
    }
    Some(projection)
}
