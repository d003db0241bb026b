//! What a call of an edit tool would do to a file.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_shell::apply_patch::{self, Hunk};
use serde::Deserialize;

use super::notebook::CellEdit;
use crate::payload::Payload;

/// JSON may contain an unpaired surrogate, which a `String` would reject.
pub(crate) type Text = bstr::BString;

#[derive(Deserialize)]
pub struct WholeFileInput {
    #[serde(alias = "contents", alias = "file_text")]
    pub content: Text,
}

#[derive(Deserialize)]
pub struct Replacement {
    #[serde(alias = "old_str")]
    old_string: Text,
    #[serde(alias = "new_str")]
    new_string: Text,
    #[serde(alias = "allow_multiple")]
    replace_all: Option<bool>,
}

pub enum Edit {
    Overwrite(WholeFileInput),
    Replace(Vec<Replacement>),
    Cell(CellEdit),
    Hunks(Vec<Hunk>),
    /// The input has an unrecognized format.
    Unknown,
}

impl Edit {
    pub(crate) fn from_replacement(replacement: Replacement) -> Self {
        Self::Replace(vec![replacement])
    }

    /// For a tool whose input has a list of `edits`.
    pub(crate) fn parse_replacements(payload: &Payload) -> Result<Self> {
        #[derive(Deserialize)]
        struct ReplacementsInput {
            edits: Vec<Replacement>,
        }
        payload.parse_input().map(|ReplacementsInput { edits }| Self::Replace(edits))
    }

    /// For a tool that either overwrites a file or replaces a part, depending on its input fields.
    pub(crate) fn infer_from_input(payload: &Payload) -> Result<Self> {
        payload.parse_input().map(Self::from_replacement).or_else(|_| payload.parse_input().map(Self::Overwrite))
    }

    /// Returns the content after applying `edits` in order. Line endings may not be preserved.
    pub fn apply_all(edits: &[Self], old_content: &[u8]) -> Option<Vec<u8>> {
        let (first, rest) = edits.split_first()?;
        rest.iter().try_fold(first.apply(old_content)?, |text, edit| edit.apply(&text))
    }

    fn apply(&self, old_content: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Overwrite(WholeFileInput { content }) => Some(content.to_vec()),
            // Clients match with LF line endings, regardless of the file's.
            Self::Replace(replacements) => replacements
                .iter()
                .try_fold(old_content.replace("\r\n", "\n"), |text, replacement| replacement.apply(&text)),
            Self::Cell(cell) => cell.apply(old_content.to_str().ok()?).map(String::into_bytes),
            Self::Hunks(hunks) => apply_patch::apply(hunks, old_content),
            Self::Unknown => None,
        }
    }
}

impl Replacement {
    fn apply(&self, text: &[u8]) -> Option<Vec<u8>> {
        const MAX_RESULT_BYTES: usize = 64 << 20;
        let (old, new) = (self.old_string.replace("\r\n", "\n"), self.new_string.replace("\r\n", "\n"));
        if old.is_empty() {
            return text.is_empty().then_some(new);
        }
        let match_count =
            text.find_iter(&old).take(if self.replace_all == Some(true) { usize::MAX } else { 1 }).count();
        (match_count > 0 && match_count.saturating_mul(new.len()) < MAX_RESULT_BYTES)
            .then(|| text.replacen(old, new, match_count))
    }
}
