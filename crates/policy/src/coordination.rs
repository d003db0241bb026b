//! The keys for claims and numbered sequences.

use bstr::ByteSlice;
use gatepost_core::paths::RepoPath;
use gatepost_core::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A regular expression. Its result is the first capture group, or the whole match if it has no group.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(regex_lite::Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let problem = |problem: &str| format!("the regular expression {} {problem}", text::quote_name(&source));
        match regex_lite::Regex::new(&source) {
            Ok(regex) if regex.is_match("") => Err(problem("matches everything")),
            Ok(regex) => Ok(Self(regex)),
            Err(error) => Err(problem(&format!("is not valid: {error}"))),
        }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl Pattern {
    pub fn source(&self) -> &str {
        self.0.as_str()
    }

    /// Returns the byte offset of the first match in `text`.
    pub fn find(&self, text: &str) -> Option<usize> {
        self.0.find(text).map(|found| found.start())
    }

    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.0.captures_iter(text).filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.as_str()))
    }

    fn find_number(&self, text: &str) -> Option<Number> {
        self.find_all(text).next()?.parse().ok().map(Number)
    }
}

/// A number in a sequence, without zero padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Number(pub u64);

/// A sequence's name, which is also used in the names of files and refs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct SequenceName(String);

impl TryFrom<String> for SequenceName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let has_valid_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if has_valid_characters && name.len() <= 40 && name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Ok(Self(name));
        }
        Err(format!("the sequence {} needs a name of a letter, then letters, digits, - and _", text::quote_name(name)))
    }
}

impl SequenceName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Numbered files in one directory, optionally with an index file that has a row for each.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "SequenceKeys", into = "SequenceKeys")]
pub struct Sequence(SequenceKeys);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub struct SequenceKeys {
    /// The directory of the numbered files.
    dir: String,
    /// Captures the number in a file's path, relative to the repository root.
    file_pattern: Option<Pattern>,
    /// The minimum number of digits.
    #[serde(default)]
    pad: u8,
    /// A file that must have a row for each number.
    index_file: Option<String>,
    /// Captures the number in a line of the index file.
    index_row_pattern: Option<Pattern>,
}

impl TryFrom<SequenceKeys> for Sequence {
    type Error = &'static str;

    fn try_from(keys: SequenceKeys) -> Result<Self, Self::Error> {
        let is_outside = |path: &String| path.split('/').any(|part| part == "..") || path.contains('\\');
        if keys.index_file.is_some() != keys.index_row_pattern.is_some() {
            Err("indexFile and indexRowPattern go together")
        } else if keys.file_pattern.iter().chain(&keys.index_row_pattern).any(|pattern| pattern.0.captures_len() < 2) {
            Err("a sequence's pattern needs a group in parentheses around the number")
        } else if keys.index_file.iter().chain([&keys.dir]).any(is_outside) {
            Err("dir and indexFile are paths inside the repository, with / as the separator")
        } else {
            Ok(Self(keys))
        }
    }
}

impl From<Sequence> for SequenceKeys {
    fn from(sequence: Sequence) -> Self {
        sequence.0
    }
}

fn parse_repo_path(path: &str) -> RepoPath {
    RepoPath::new(bstr::join("/", path.split('/').filter(|part| !["", "."].contains(part))))
}

impl Sequence {
    pub fn directory(&self) -> RepoPath {
        parse_repo_path(&self.0.dir)
    }

    pub fn index_file(&self) -> Option<RepoPath> {
        self.0.index_file.as_deref().map(parse_repo_path)
    }

    /// Without a `filePattern`, matches the direct children of the directory whose names start with digits.
    pub fn parse_file_number(&self, path: &RepoPath) -> Option<Number> {
        let (directory, name) = (self.directory(), path.file_name());
        match &self.0.file_pattern {
            Some(pattern) => {
                pattern.find_number(&path.as_bytes().to_str_lossy()).filter(|_| path.is_within(&directory))
            }
            None if directory.join(name) != *path => None,
            None => name.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok().map(Number),
        }
    }

    /// Returns the numbers that have a row in `index`, the content of the index file.
    pub fn parse_index_numbers(&self, index: &[u8]) -> Vec<Number> {
        let (text, ..) = encoding_rs::UTF_8.decode(index);
        text.lines().filter_map(|line| self.0.index_row_pattern.as_ref()?.find_number(line)).collect()
    }

    pub fn format_number(&self, Number(number): Number) -> String {
        format!("{number:0width$}", width = usize::from(self.0.pad))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Coordination {
    /// The remote that stores the claims and numbers of every clone.
    pub remote: Option<String>,
}
