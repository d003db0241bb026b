//! Decodes the `apply_patch` tool, which several clients have.

use std::path::Path;

use gatepost_core::{Error, Result, paths};
use gatepost_repo as repo;
use gatepost_shell::apply_patch::{Hunk, Section, apply, parse_sections};
use gatepost_shell::{Content, Effect, WriteMode};

use super::edits::{Edit, WholeFileInput};
use super::{Call, FileOperations};
use crate::payload::Payload;

/// Parses `patch` into file operations, resolving its paths against the session's working directory.
pub(crate) fn decode_call(payload: &Payload, patch: &[u8]) -> Result<Call> {
    let (sections, mut files) = (parse_sections(patch), FileOperations::default());
    if sections.is_empty() {
        return Err(Error::new("the patch names no file"));
    }
    for (name, section) in sections {
        let name = paths::from_bytes(name);
        let (path, entry) = (payload.resolve_path(&name)?, payload.resolve_path_no_follow(&name)?);
        match section {
            Section::Add(text) => {
                files.edits.entry(path).or_default().push(Edit::Overwrite(WholeFileInput { content: text.into() }))
            }
            Section::Delete => files.effects.push(Effect::Remove { path: entry, recursive: false, is_move: false }),
            Section::Update { to: None, hunks } => files.edits.entry(path).or_default().push(Edit::Hunks(hunks)),
            Section::Update { to: Some(to), hunks } => files.effects.extend([
                Effect::Remove { path: entry, recursive: false, is_move: true },
                Effect::Write {
                    path: payload.resolve_path(&paths::from_bytes(to))?,
                    mode: WriteMode::Replace(read_patched_content(&path, &hunks)),
                },
            ]),
        }
    }
    Ok(Call::Files(files))
}

fn read_patched_content(path: &Path, hunks: &[Hunk]) -> Content {
    match repo::Content::read_from_disk(path) {
        Ok(repo::Content::Bytes(old_content)) => apply(hunks, &old_content).map_or(Content::Unknown, Content::Literal),
        _ => Content::Unknown,
    }
}
