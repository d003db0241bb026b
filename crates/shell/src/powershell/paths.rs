//! Paths as cmdlets read them: either slash, `~`, drives, wildcards and hidden items.

use std::path::{MAIN_SEPARATOR_STR, Path};

use bstr::ByteSlice;
use gatepost_core::paths;
use gix::glob::wildmatch;

use super::PowerShellInterpreter;
use crate::Content;
use crate::file_system::{Node, SymlinkMode};
use crate::limits::{MAX_NAME_BYTES, MAX_READ_VALUE_BYTES};
use crate::run::{self, ShellState};
use crate::text::{self, Text};

pub fn to_forward_slashes(name: &[u8]) -> Text {
    name.replace("\\", "/")
}

pub fn get_file_name(name: &[u8]) -> Text {
    text::base_name(&to_forward_slashes(name)).to_vec()
}

pub fn get_parent(name: &[u8]) -> Text {
    let name = to_forward_slashes(name);
    match name.trim_end_with(|last| last == '/').rsplit_once_str("/") {
        _ if !text::is_known(&name) => text::unknown(),
        Some(([], _)) => b"/".to_vec(),
        parts => parts.unwrap_or_default().0.replace("/", MAIN_SEPARATOR_STR),
    }
}

pub fn split_extension(name: &[u8]) -> (Text, Text) {
    let mut stem = get_file_name(name);
    if !text::is_known(&stem) {
        return (text::unknown(), text::unknown());
    }
    let extension = stem.split_off(stem.rfind_byte(b'.').unwrap_or(stem.len()));
    (stem, extension)
}

pub fn join(directory: &[u8], name: &[u8]) -> Text {
    let name = to_forward_slashes(name);
    text::join_path(&to_forward_slashes(directory), name.trim_start_with(|first| first == '/'))
        .replace("/", MAIN_SEPARATOR_STR)
}

/// An absolute name without `.` and `..`. None if it is unknown, or on a drive such as `Env:` that holds no files.
pub fn to_absolute_path(cwd: Option<&Path>, name: &[u8]) -> Option<Text> {
    let name = Some(to_forward_slashes(name)).filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()))?;
    let drive = name.split_str("/").next()?.find_byte(b':');
    if drive.is_some_and(|length| !(cfg!(windows) && length == 1)) {
        return None;
    }
    Some(paths::to_bytes(&run::resolve_logical_path(cwd, &name)?).to_vec())
}

pub fn has_wildcards(name: &[u8]) -> bool {
    name.find_byteset("*?[").is_some()
}

/// Whether a wildcard pattern matches all of `text`.
pub fn matches_wildcard(pattern: &[u8], text: &[u8], is_case_sensitive: bool) -> bool {
    let pattern = pattern.replace("\\", "\\\\").replace("`", "\\").replace("[!", "[\\!").replace("[^", "[\\^");
    let mode = if is_case_sensitive { wildmatch::Mode::empty() } else { wildmatch::Mode::IGNORE_CASE };
    pattern.len() <= MAX_NAME_BYTES && wildmatch(pattern.as_bstr(), text.as_bstr(), mode)
}

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn expand_tilde(&self, state: &ShellState, name: &[u8]) -> Text {
        match name {
            [b'~'] | [b'~', b'/' | b'\\', ..] => [&self.get_variable(state, "home").to_text(), &name[1..]].concat(),
            _ => name.to_vec(),
        }
    }

    pub(super) fn to_absolute_path(&self, state: &ShellState, name: &[u8]) -> Option<Text> {
        to_absolute_path(state.cwd(), &self.expand_tilde(state, name))
    }

    /// Returns the absolute paths that `name` matches. Without wildcards it returns one path, which need not exist.
    pub(super) fn expand_wildcards(&self, state: &ShellState, name: &[u8], shows_hidden: bool) -> Option<Vec<Text>> {
        let name = to_forward_slashes(name);
        let Some(first_wildcard) = name.find_byteset("*?[") else {
            return Some(vec![self.to_absolute_path(state, &name)?]);
        };
        let name = text::as_known(&name).filter(|name| name.len() <= MAX_NAME_BYTES)?;
        let (directory, patterns) = name.split_at(name[..first_wildcard].rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let mut matches = vec![self.to_absolute_path(state, &text::join_path(directory, b"."))?];
        for pattern in patterns.split_str("/").filter(|pattern| !pattern.is_empty()) {
            let matching = |directory: &Text| match has_wildcards(pattern) {
                true => self
                    .list_children(directory, shows_hidden)
                    .into_iter()
                    .filter(|child| matches_wildcard(pattern, &get_file_name(child), false))
                    .collect(),
                false => Vec::from_iter(
                    to_absolute_path(None, &join(directory, pattern))
                        .filter(|name| self.get_node(name, SymlinkMode::NoFollow) != Node::Missing),
                ),
            };
            matches = matches.iter().flat_map(matching).collect();
        }
        Some(matches)
    }

    pub(super) fn get_node(&self, absolute_path: &[u8], symlink_mode: SymlinkMode) -> Node {
        self.interpreter.file_system.look_up(None, absolute_path, symlink_mode)
    }

    pub(super) fn is_directory(&self, absolute_path: &[u8]) -> bool {
        matches!(self.get_node(absolute_path, SymlinkMode::Follow), Node::Directory(_))
    }

    /// On Windows, hidden is a file attribute, which git sets on `.git`.
    pub(super) fn is_hidden(&self, absolute_path: &[u8]) -> bool {
        if self.process.on_windows {
            get_file_name(absolute_path) == b".git"
        } else {
            get_file_name(absolute_path).starts_with(b".")
        }
    }

    /// Lists directories before files.
    pub(super) fn list_children(&self, directory: &[u8], shows_hidden: bool) -> Vec<Text> {
        let file_system = &self.interpreter.file_system;
        let names = file_system
            .resolve_name(None, directory, SymlinkMode::Follow)
            .map(|path| file_system.list_directory(&path))
            .unwrap_or_default();
        let names = names.iter().map(|name| join(directory, name.as_encoded_bytes()));
        let mut names: Vec<_> = names.filter(|name| shows_hidden || !self.is_hidden(name)).collect();
        names.sort_by_cached_key(|name| (!self.is_directory(name), name.to_ascii_lowercase()));
        names
    }

    /// Lists the entries of `directory` and up to `depth` more levels, without following symlinks.
    pub(super) fn list_descendants(&self, directory: &[u8], depth: usize, shows_hidden: bool) -> Vec<Text> {
        let (mut matches, mut pending) = (Vec::new(), vec![(directory.to_vec(), depth)]);
        while let Some((directory, depth)) = pending.pop() {
            let children = self.list_children(&directory, shows_hidden);
            let subdirectories = children
                .iter()
                .rev()
                .filter(|child| depth > 0 && matches!(self.get_node(child, SymlinkMode::NoFollow), Node::Directory(_)));
            pending.extend(subdirectories.map(|child| (child.clone(), depth - 1)));
            matches.extend(children);
        }
        matches
    }

    /// Returns a file's text. A file over `MAX_READ_VALUE_BYTES` is unknown, as it is unlikely to be a list of paths.
    pub(super) fn read_file_text(&self, path: &Path) -> Text {
        match self.interpreter.file_system.get_node(path) {
            Node::File(Content::CopyOf(real))
                if real.metadata().is_ok_and(|metadata| metadata.len() > MAX_READ_VALUE_BYTES) =>
            {
                text::unknown()
            }
            Node::File(Content::CopyOf(real)) if self.interpreter.file_system.was_edited(&real) => text::unknown(),
            Node::File(content) => decode_text(&self.interpreter.file_system.read_content(&content)),
            _ => text::unknown(),
        }
    }
}

/// UTF-8 from the text of a file that may begin with a byte order mark.
pub fn decode_text(bytes: &[u8]) -> Text {
    match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest),
        _ => bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).to_vec(),
    }
}

pub fn from_utf16(bytes: &[u8]) -> Text {
    String::from_utf16le_lossy(bytes).into_bytes()
}
