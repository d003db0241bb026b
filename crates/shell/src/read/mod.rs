//! Reads: the files whose content a tool call prints, and the filters that it passes through.

mod awk;
mod filter;
mod pattern;
mod sed;
mod set;

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
pub use filter::{LineSearch, OutputFilter};
use gatepost_core::paths;
pub use pattern::RegexSyntax;
pub(crate) use pattern::{compile_regex, translate_pattern};

pub use set::FileReads;

use crate::text;

/// A file, or the files in a directory, whose content reaches the output of a call.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileRead {
    /// Absolute, with symlinks resolved. It need not exist.
    pub path: PathBuf,
    /// Differs from `path` if the call names a symlink to the file.
    pub requested_path: PathBuf,
    /// `Some` if `path` is a directory that is searched recursively.
    pub search: Option<DirectorySearch>,
    /// In the order in which they apply. Empty if the whole file is printed.
    pub filters: Vec<OutputFilter>,
}

impl FileRead {
    pub fn new(path: PathBuf) -> Self {
        Self { requested_path: path.clone(), path, search: None, filters: Vec::new() }
    }

    #[must_use]
    pub fn with_filters(mut self, filters: &[OutputFilter]) -> Self {
        self.filters.extend_from_slice(filters);
        self
    }

    /// Returns what the call prints of `content`, the text of the file `name`. `None` if a filter is not modeled.
    pub fn apply_filters(&self, name: &str, content: &str) -> Option<String> {
        self.filters.iter().try_fold(content.to_owned(), |input, filter| filter.apply(name, &input))
    }
}

/// Which files of a directory a recursive search reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DirectorySearch {
    pub ignored_files: IgnoredFiles,
    pub skips_hidden: bool,
    /// If there are any, a file must match one.
    pub include_globs: Vec<String>,
    /// They match files and directories.
    pub exclude_globs: Vec<String>,
    /// The filters that a listing of the files passes through, as in `find . | grep env | xargs cat`.
    pub name_filters: Vec<OutputFilter>,
    /// What that listing prints before each relative path.
    pub name_prefix: String,
}

/// Whether a search reads the files that git ignores.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum IgnoredFiles {
    #[default]
    Searched,
    /// Searched, unless their directory is ignored too.
    SearchedOutsideIgnoredDirectories,
    Skipped,
}

impl DirectorySearch {
    /// Adds ripgrep's `--glob` values. A file that matches one is searched even if it is ignored or hidden.
    #[must_use]
    pub fn with_ripgrep_globs(mut self, globs: impl IntoIterator<Item = String>) -> Self {
        for glob in globs {
            if let Some(excluded) = glob.strip_prefix('!') {
                self.exclude_globs.push(excluded.to_owned());
            } else {
                self.include_globs.push(glob);
                self.ignored_files = self.ignored_files.min(IgnoredFiles::SearchedOutsideIgnoredDirectories);
                self.skips_hidden = false;
            }
        }
        self
    }

    /// Whether the search reads the entry at `relative_path`, given that it reads its directory. Ignore rules are not
    /// evaluated.
    pub fn includes_entry(&self, relative_path: &Path, is_directory: bool) -> bool {
        let path = gatepost_core::text::to_forward_slashes(paths::to_bytes(relative_path));
        let matches = |glob: &String| matches_glob(glob, &path);
        !(self.skips_hidden && text::base_name(&path).starts_with(b"."))
            && !self.exclude_globs.iter().any(matches)
            && (is_directory || self.include_globs.is_empty() || self.include_globs.iter().any(matches))
            && (is_directory || self.passes_name_filters(&path))
    }

    fn passes_name_filters(&self, path: &[u8]) -> bool {
        self.name_filters.is_empty() || {
            let line = format!("{}{}\n", self.name_prefix, path.as_bstr());
            let output = self.name_filters.iter().try_fold(line, |input, filter| filter.apply("", &input));
            output.is_some_and(|output| output.as_bytes().trim_ascii_end().ends_with(path))
        }
    }
}

/// A `glob` without a slash matches the last component of `path`. Only its first brace group is expanded.
fn matches_glob(glob: &str, path: &[u8]) -> bool {
    let glob = glob.trim_start_matches("./").trim_start_matches("**/").trim_end_matches('/');
    let subject = if glob.contains('/') { path } else { text::base_name(path) };
    let (prefix, alternatives, suffix) = glob
        .split_once('{')
        .and_then(|(prefix, rest)| rest.split_once('}').map(|(alternatives, suffix)| (prefix, alternatives, suffix)))
        .unwrap_or((glob, "", ""));
    alternatives.split(',').any(|alternative| {
        let pattern = [prefix, alternative, suffix].concat();
        [pattern.replace("/**/", "/"), pattern].iter().any(|it| text::matches_pattern(it.as_bytes(), subject))
    })
}
