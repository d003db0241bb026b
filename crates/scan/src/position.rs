//! Turns byte offsets into lines and columns.

/// Moves forward only, so that any number of matches costs one pass over the text.
pub(crate) struct Locator<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
    ignores_nul: bool,
}

impl<'a> Locator<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1, column: 1, ignores_nul: false }
    }

    /// A locator for which NUL takes no column, so that columns in NUL-interleaved text match an editor's.
    pub fn ignoring_nul(text: &'a str) -> Self {
        Self { ignores_nul: true, ..Self::new(text) }
    }

    /// Returns the line and column of `offset`, which must not be less than in the previous call.
    pub fn locate(&mut self, offset: usize) -> (u32, u32) {
        let mut skipped = &self.text[self.offset..offset];
        if let Some(last_newline) = memchr::memrchr(b'\n', skipped.as_bytes()) {
            self.line += memchr::memchr_iter(b'\n', skipped.as_bytes()).count();
            self.column = 1;
            skipped = &skipped[last_newline + 1..];
        }
        self.column += skipped.chars().count() - if self.ignores_nul { skipped.matches('\0').count() } else { 0 };
        self.offset = offset;
        (to_u32_saturating(self.line), to_u32_saturating(self.column))
    }
}

fn to_u32_saturating(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}
