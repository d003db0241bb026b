//! What a content scan reads and produces. [`crate::dispatch::content`] runs the scan.

mod document;
pub mod exceptions;
mod excerpt;
mod match_sink;
mod render;
mod report;
mod scan_cache;
mod scan_target;

pub(crate) use document::{ContentSettings, Document};
pub use exceptions::SuppressionSource;
pub use excerpt::Excerpt;
pub(crate) use match_sink::{MatchSink, RuleMatch};
pub use report::{Report, SkipReason};
pub(crate) use scan_cache::ScanCache;
pub(crate) use scan_target::ScanItem;
pub use scan_target::{DiskFile, ScanTarget};

/// A larger file is not read, and is reported as unchecked.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// A new file past this size belongs in LFS, where git holds only a small pointer to it.
pub const MAX_NEW_FILE_BYTES: u64 = 5 << 20;

/// Why content is being scanned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScanTrigger {
    Commit,
    Push,
    /// Run manually or on a server, where the content's author is unknown.
    Review,
}
