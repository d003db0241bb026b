//! The state of one path at one checkpoint.

use std::fmt;

use gatepost_core::paths::Bytes;
use gatepost_core::{Context, Result};
use gatepost_repo::ObjectId;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Files above this size are not covered by checkpoints.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// The limits for one untracked or ignored directory, subdirectories included.
pub const MAX_DIRECTORY_FILES: u64 = 2000;
pub const MAX_DIRECTORY_BYTES: u64 = 128 << 20;

/// The id that git would give these exact bytes as a blob. One hash both addresses the store and shows whether git
/// already has the content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContentId(pub ObjectId);

impl ContentId {
    pub fn from_content(hash_kind: gix::hash::Kind, content: &[u8]) -> Result<Self> {
        gix::objs::compute_hash(hash_kind, gix::objs::Kind::Blob, content).map(Self).context(|| "cannot hash a file")
    }
}

impl fmt::Display for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Hex in JSON, raw bytes in the binary cache.
impl Serialize for ContentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(self.0.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for ContentId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let id = if deserializer.is_human_readable() {
            ObjectId::from_hex(String::deserialize(deserializer)?.as_bytes()).ok()
        } else {
            ObjectId::try_from(<&[u8]>::deserialize(deserializer)?).ok()
        };
        id.map(Self).ok_or_else(|| D::Error::custom("invalid content id"))
    }
}

/// Where the bytes of a version can be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// A copy in the clone's store.
    CloneStore,
    /// A copy in the user's store, which is for ignored files.
    UserStore,
    /// A committed blob.
    Git,
    /// This committed blob, with CRLF line endings.
    GitCrlf(ContentId),
    /// The Git LFS object that this committed blob points to.
    GitLfs(ContentId),
    /// A committed blob of the submodule with this git directory, which is relative to the clone's.
    Submodule(Bytes),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub id: ContentId,
    pub size: u64,
    pub source: Source,
}

impl Content {
    pub fn is_committed(&self) -> bool {
        !matches!(self.source, Source::CloneStore | Source::UserStore)
    }
}

/// Why a path has no copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exclusion {
    Cache,
    LargeFile,
    /// A large file that is unmodified, but that git reproduces only through a filter.
    Committed,
    LargeDirectory,
    /// Untracked, in a repository whose root is the home directory.
    HomeDirectory,
    /// The `.git` directory of a nested repository.
    GitDirectory,
    /// A nested worktree, which has its own checkpoints, or a checkpoint store.
    Separate,
    Unreadable,
    /// The checkpoint timed out or could not write. The next one tries again.
    Pending,
}

impl Exclusion {
    /// Whether the path may hold work that nothing else can restore.
    pub fn may_hold_work(self) -> bool {
        !matches!(self, Self::Cache | Self::Separate | Self::Committed)
    }
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cache => f.write_str("a cache or build output"),
            Self::Committed => f.write_str("a large file that is committed through a filter"),
            Self::LargeFile => write!(f, "a file over {} MiB", MAX_FILE_BYTES >> 20),
            Self::LargeDirectory => {
                write!(
                    f,
                    "an untracked directory over {MAX_DIRECTORY_FILES} files or {} MiB",
                    MAX_DIRECTORY_BYTES >> 20
                )
            }
            Self::HomeDirectory => f.write_str("untracked, in a repository at the home directory"),
            Self::GitDirectory => f.write_str("the git directory of a nested repository"),
            Self::Separate => f.write_str("a nested worktree or a checkpoint store"),
            Self::Unreadable => f.write_str("not readable by this user"),
            Self::Pending => f.write_str("not copied yet, after a timeout or a failed write"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Version {
    File {
        mode: u32,
        content: Content,
    },
    /// The content is the link's target.
    Symlink {
        content: Content,
    },
    Directory {
        mode: u32,
    },
    Excluded(Exclusion),
}

impl Version {
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::File { content, .. } | Self::Symlink { content } => Some(content),
            Self::Directory { .. } | Self::Excluded(_) => None,
        }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }
}

/// Whether two states of a path have the same type, mode and bytes. `None` is an absent path.
pub fn are_equivalent(left: Option<&Version>, right: Option<&Version>) -> bool {
    use Version::{File, Symlink};
    match (left, right) {
        (Some(File { mode, content }), Some(File { mode: other_mode, content: other })) => {
            mode == other_mode && content.id == other.id
        }
        (Some(Symlink { content }), Some(Symlink { content: other })) => content.id == other.id,
        _ => left == right,
    }
}
