//! Matches a pattern against the file system.

use bstr::ByteSlice;

use crate::file_system::{FileSystemOverlay, Node, SymlinkMode};
use crate::limits::MAX_NAME_BYTES;
use crate::run::{ShellOption, ShellState};
use crate::text::{self, Text};

/// Returns the sorted matching names, or `None` if `pattern` or the working directory is unknown.
pub fn expand_glob(file_system: &FileSystemOverlay, state: &ShellState, pattern: &[u8]) -> Option<Vec<Text>> {
    let is_absolute = text::as_known(pattern).filter(|pattern| pattern.len() <= MAX_NAME_BYTES)?.starts_with(b"/");
    if !is_absolute && state.cwd.is_none() {
        return None;
    }
    let mut matches = vec![if is_absolute { b"/".to_vec() } else { Text::new() }];
    let mut parts = pattern.split_str("/").skip(usize::from(is_absolute)).peekable();
    let mut are_listed = true;
    while let Some(part) = parts.next() {
        are_listed = part.find_byteset("*?[\\").is_some();
        matches = if part == b"**" && state.has_option(ShellOption::GlobStar) {
            list_descendants(file_system, state, matches, parts.peek().is_some())
        } else if are_listed {
            matches.iter().flat_map(|directory| list_matching(file_system, state, directory, part)).collect()
        } else {
            matches.iter().map(|directory| text::join_path(directory, part)).collect()
        };
    }
    matches.retain(|name| match (are_listed, name.ends_with(b"/")) {
        (true, _) => !name.is_empty(),
        (false, true) => matches!(file_system.look_up(state.cwd(), name, SymlinkMode::Follow), Node::Directory(_)),
        (false, false) => file_system.look_up(state.cwd(), name, SymlinkMode::NoFollow) != Node::Missing,
    });
    Some(matches)
}

fn list_matching(file_system: &FileSystemOverlay, state: &ShellState, directory: &[u8], pattern: &[u8]) -> Vec<Text> {
    let path = file_system.resolve_name(state.cwd(), &text::join_path(directory, b"."), SymlinkMode::Follow);
    let shows_hidden = pattern.starts_with(b".") || state.has_option(ShellOption::DotGlob);
    let names = path.map(|path| file_system.list_directory(&path)).unwrap_or_default();
    let names = names.iter().map(|name| name.as_encoded_bytes());
    names
        .filter(|name| (shows_hidden || !name.starts_with(b".")) && text::matches_pattern(pattern, name))
        .map(|name| text::join_path(directory, name))
        .collect()
}

/// Returns what `**` matches: `directories` and their descendants, without following symlinks.
fn list_descendants(
    file_system: &FileSystemOverlay,
    state: &ShellState,
    mut directories: Vec<Text>,
    directories_only: bool,
) -> Vec<Text> {
    let mut matches = Vec::new();
    while let Some(directory) = directories.pop() {
        for name in list_matching(file_system, state, &directory, b"*") {
            match file_system.look_up(state.cwd(), &name, SymlinkMode::NoFollow) {
                Node::Directory(_) => directories.push(name),
                _ if directories_only => {}
                _ => matches.push(name),
            }
        }
        matches.push(directory);
    }
    matches.sort_unstable();
    matches
}
