//! Differences between Linux, macOS and Windows in file names, programs and the shell.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use bstr::{BStr, ByteSlice};
use gix::glob::wildmatch;

use crate::{env, files};

/// The operating system whose conventions apply. It is a parameter so that each system's logic is tested on all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    /// Also any other Unix but macOS.
    Linux,
    MacOs,
    Windows,
}

impl Platform {
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// Whether the default file system ignores case.
    pub const fn is_case_insensitive(self) -> bool {
        !matches!(self, Self::Linux)
    }

    /// Returns the name of the program at `path`: without its directory, `.exe` or `.cmd`, and in lowercase if the file
    /// system ignores case.
    pub fn get_program_name(self, path: &[u8]) -> Cow<'_, [u8]> {
        let is_separator = |byte: &u8| *byte == b'/' || (*byte == b'\\' && self == Self::Windows);
        let name = path.rsplit(is_separator).find(|name| !name.is_empty()).unwrap_or(path);
        let name = match name.rsplit_once_str(".") {
            Some((stem, extension)) if [b"exe", b"cmd"].iter().any(|it| extension.eq_ignore_ascii_case(*it)) => stem,
            _ => name,
        };
        if self.is_case_insensitive() { name.to_ascii_lowercase().into() } else { name.into() }
    }

    /// Returns the first executable called `name` in `directories`.
    pub fn find_program_in(self, name: &OsStr, directories: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
        // npm installs a shell script without an extension beside each `.cmd` file, and Windows cannot start it.
        let suffixes: &[&str] = if self == Self::Windows { &[".exe", ".cmd", ".bat"] } else { &[""] };
        let list_candidates = |directory: PathBuf| {
            suffixes.iter().map(move |suffix| directory.join([name, suffix.as_ref()].join(OsStr::new(""))))
        };
        let mut candidates = directories.into_iter().flat_map(list_candidates);
        candidates.find(|candidate| candidate.metadata().is_ok_and(|metadata| files::is_executable(&metadata)))
    }
}

/// The POSIX shell. On Windows it is the one that comes with git, which is seldom on the `PATH`.
pub fn get_shell_path() -> &'static OsStr {
    gix::path::env::shell()
}

/// The environment variables that any program needs in order to start.
pub const REQUIRED_VARIABLES: &[&str] =
    if cfg!(windows) { &["PATH", "PATHEXT", "SystemRoot", "COMSPEC", "TEMP", "TMP"] } else { &["PATH"] };

/// Converts a file system `name` to the form that git stores. macOS may return decomposed Unicode.
pub fn to_git_file_name(name: &OsStr) -> Cow<'_, BStr> {
    let name = name.as_encoded_bytes();
    if cfg!(target_os = "macos") { precompose_unicode(name) } else { Cow::Borrowed(name.as_bstr()) }
}

/// Converts `text` to precomposed Unicode (NFC).
pub fn precompose_unicode(text: &[u8]) -> Cow<'_, BStr> {
    let text = Cow::Borrowed(text.as_bstr());
    if text.is_ascii() { text } else { gix::utils::str::precompose_bstr(text) }
}

/// Searches the absolute directories of `PATH` for an executable called `name`.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let path = env::get_var("PATH")?;
    Platform::CURRENT.find_program_in(name, std::env::split_paths(&path).filter(|directory| directory.is_absolute()))
}

/// Returns the program to start for a user's command `name`. On Windows, `Command` alone finds no `.cmd` or `.bat` file.
pub fn resolve_command(name: &OsStr) -> PathBuf {
    let found = match Platform::CURRENT {
        Platform::Windows if Path::new(name).components().count() > 1 => {
            Platform::Windows.find_program_in(name, env::current_dir().ok())
        }
        Platform::Windows => find_program(name),
        Platform::Linux | Platform::MacOs => None,
    };
    found.unwrap_or_else(|| name.into())
}

/// Expands `*` and `?` in path `arguments` on Windows, whose shells leave that to the program. An argument without a
/// match is kept.
pub fn expand_wildcards(arguments: &[PathBuf], platform: Platform) -> Vec<PathBuf> {
    let expand = |argument: &PathBuf| {
        let matches = if platform == Platform::Windows { list_wildcard_matches(argument) } else { Vec::new() };
        if matches.is_empty() { vec![argument.clone()] } else { matches }
    };
    arguments.iter().flat_map(expand).collect()
}

fn list_wildcard_matches(pattern: &Path) -> Vec<PathBuf> {
    let mut matches = vec![PathBuf::new()];
    for part in pattern.components() {
        let name = part.as_os_str().as_encoded_bytes();
        if !matches!(part, Component::Normal(_)) || name.find_byteset("*?").is_none() {
            matches.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let glob = name.replace("[", "\\[");
        let is_match = |entry: &[u8]| {
            // As in a POSIX shell, so that `*` does not select `.git`.
            (name.starts_with(b".") || !entry.starts_with(b"."))
                && wildmatch(glob.as_bstr(), entry.as_bstr(), wildmatch::Mode::IGNORE_CASE)
        };
        let list_matches = |directory: &PathBuf| {
            let entries = files::list_directory(&Path::new(".").join(directory)).unwrap_or_default();
            let entries = entries.into_iter().filter(|entry| is_match(entry.as_encoded_bytes()));
            entries.map(|entry| directory.join(entry)).collect::<Vec<_>>()
        };
        matches = matches.iter().flat_map(list_matches).collect();
    }
    matches.retain(|path| path.symlink_metadata().is_ok());
    matches
}
