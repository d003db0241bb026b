//! Repository-relative paths, stored as bytes, and resolution of file system paths.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice, ByteVec};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{platform, text};

/// Bytes that are usually text. JSON holds them as a string, or as a list of numbers when they are not UTF-8.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub BString);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_seq(self.0.iter()),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BString::deserialize(deserializer).map(Self)
    }
}

/// A path relative to a worktree root, with `/` as the separator.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoPath(Bytes);

impl RepoPath {
    pub fn new(bytes: impl Into<BString>) -> Self {
        Self(Bytes(bytes.into()))
    }

    /// Parses the paths in a `listing` that git printed with `-z`.
    pub fn parse_nul_separated(listing: &[u8]) -> impl Iterator<Item = Self> {
        listing.split_str("\0").filter(|path| !path.is_empty()).map(Self::new)
    }

    /// Returns `path` relative to `root`, or `None` if it is outside. Both must come from [`resolve_path`].
    pub fn from_absolute(root: &Path, path: &Path) -> Option<Self> {
        let parts = path.strip_prefix(root).ok()?.iter().map(platform::to_git_file_name);
        Some(Self::new(bstr::join("/", parts.map(|part| part.into_owned()))))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0.0
    }

    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.as_bytes().split(|&byte| byte == b'/')
    }

    /// Its ancestor directories below the root, outermost first, and then the path itself.
    pub fn prefixes(&self) -> impl DoubleEndedIterator<Item = Self> {
        let bytes = self.as_bytes();
        (1..=bytes.len()).filter(|&end| matches!(bytes.get(end), None | Some(b'/'))).map(|end| Self::new(&bytes[..end]))
    }

    /// `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        let bytes = self.as_bytes();
        (!bytes.is_empty()).then(|| Self::new(bytes.rsplit_once_str("/").unwrap_or_default().0))
    }

    pub fn file_name(&self) -> &[u8] {
        self.components().next_back().unwrap_or_default()
    }

    #[must_use]
    pub fn join(&self, name: &[u8]) -> Self {
        let separator = if self.as_bytes().is_empty() { "" } else { "/" };
        Self::new([self.as_bytes(), separator.as_bytes(), name].concat())
    }

    /// Whether this path is `directory` or is inside it.
    pub fn is_within(&self, directory: &Self) -> bool {
        let rest = self.as_bytes().strip_prefix(directory.as_bytes());
        directory.as_bytes().is_empty() || rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    pub fn to_path(&self) -> PathBuf {
        from_bytes(self.as_bytes())
    }

    /// Returns the absolute path in the worktree at `root`.
    pub fn to_absolute(&self, root: &Path) -> PathBuf {
        root.join(self.to_path())
    }

    /// Whether a parent directory of this path, in the worktree at `root`, is a symbolic link.
    pub fn has_symlink_ancestor(&self, root: &Path) -> bool {
        self.to_absolute(root).ancestors().skip(1).take_while(|directory| *directory != root).any(Path::is_symlink)
    }

    pub fn to_shell_word(&self) -> String {
        text::quote_shell_word(self.as_bytes())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::escape_and_truncate(self.as_bytes(), 400))
    }
}

/// Converts a path from git's byte representation.
pub fn from_bytes(bytes: &[u8]) -> PathBuf {
    bytes.to_vec().into_path_buf_lossy()
}

pub fn to_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// Like [`to_bytes`], with `/` as the separator on every system, which is how gatepost prints paths.
pub fn to_forward_slash_bytes(path: &Path) -> Vec<u8> {
    text::to_forward_slashes(to_bytes(path)).into_owned()
}

/// Removes `.` and `..` from `path` lexically, without following symbolic links.
pub fn normalize_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, part| {
        if part == Component::ParentDir {
            _ = normalized.pop()
        } else {
            normalized.push(part)
        }
        normalized
    })
}

/// Returns the file that a write to the absolute `path` would modify. Follows symbolic links, including dangling
/// ones, and keeps the components that do not exist yet.
pub fn resolve_path(path: &Path) -> PathBuf {
    // The kernel's own limit on links in one path.
    resolve_with_link_limit(path, 40)
}

/// Like [`resolve_path`], but does not follow a final symbolic link.
pub fn resolve_path_no_follow(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((directory, name)) if path.is_symlink() => resolve_path(directory).join(name),
        _ => resolve_path(path),
    }
}

fn resolve_with_link_limit(path: &Path, remaining_links: u8) -> PathBuf {
    let (mut resolved, rest) = path
        .ancestors()
        .find_map(|ancestor| Some((dunce::canonicalize(ancestor).ok()?, path.strip_prefix(ancestor).ok()?)))
        .unwrap_or((PathBuf::new(), path));
    let mut parts = rest.components();
    while let Some(part) = parts.next() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if let (Ok(target), 1..) = (resolved.read_link(), remaining_links) {
            resolved.pop();
            return resolve_with_link_limit(
                &resolved.join(target).join(parts.as_path()).components().collect::<PathBuf>(),
                remaining_links - 1,
            );
        }
    }
    resolved
}
