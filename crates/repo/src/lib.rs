//! Read-only repository access through gix, with a fallback to git for what gix cannot read, such as a missing object.

mod blob_id;
mod cached_tree;
mod changes;
pub mod git;
mod history;
mod ignore_rules;
mod index_children;
mod lfs;
pub mod location;
mod lookup;
mod merge_bases;
mod merge_detection;
mod names;
mod objects;
mod operation;
mod overwrites;
#[cfg(target_os = "linux")]
mod quick_status;
mod ref_listing;
mod refs;
mod reftable;
pub mod scratch;
mod stashes;
pub mod state;
mod status;
mod tracked;
mod tree_entries;
mod trees;
mod trunk;
mod walk;
mod working;

use std::cell::{OnceCell, RefCell};

pub use changes::{Change, Delta};
pub use ignore_rules::{IGNORE_FILE_NAME, IgnoreOverrides, IgnoreRules};
pub use index_children::{IndexChild, IndexChildren};
pub use lfs::LfsPointer;
pub use merge_bases::MergeBaseTable;
pub use names::NewName;
pub use objects::{Entry, Kind, Peeled};
pub use operation::ReflogEntry;
pub use overwrites::{Overwrites, SwitchPlan, list_obstructions, read_checkout};
pub use ref_listing::RefListing;
pub use refs::{Head, is_branch_name, parse_id};
pub use stashes::StashEntry;
pub use status::Status;
pub use tracked::TrackedFile;
pub use trees::{DiskTree, Leaf};
pub use trunk::Trunk;
pub use walk::{Commit, ExcludedHistory};
pub use working::{Content, WorkingFile};

use crate::git::Git;
use crate::location::{Location, Worktree, WorktreeId};
use crate::state::StateDirectory;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Result, env, git_bash, record, text};
pub use gix::ObjectId;

/// The part of the installer's detected defaults that names the primary's root.
#[derive(serde::Deserialize)]
struct RecordedPrimary {
    primary: Option<paths::Bytes>,
}

#[derive(Clone)]
pub struct Repo {
    location: Location,
    gix: gix::Repository,
    /// The object store where a server keeps pushed objects until its `pre-receive` hook accepts them.
    quarantine: Option<gix::odb::Handle>,
    uses_reftable: bool,
    is_case_insensitive: bool,
    caches_merge_bases: bool,
    worktrees: OnceCell<Vec<Worktree>>,
    object_cache: RefCell<lookup::ObjectCache>,
}

impl Repo {
    pub fn open(location: Location) -> Result<Self> {
        // gix never runs a program from the repository's config here, so another user's repository is safe to trust.
        let mut options = gix::open::Options::default().open_path_as_is(true).with_trust(gix::sec::Trust::Full);
        // Otherwise gix starts `git config` to locate this file.
        if let Some(root) = git_bash::find_installation().filter(|_| env::get_var("GIT_CONFIG_SYSTEM").is_none()) {
            options = options.system_config_path(root.join("etc/gitconfig"));
        }
        let mut gix = gix::open_opts(&location.git_dir, options)
            .context(|| format!("cannot open the repository at {}", text::format_path(&location.git_dir)))?;
        gix.object_cache_size(1 << 20);
        // Gates must check the objects that are stored and pushed, not their `git replace` substitutes.
        gix.objects.ignore_replacements = true;
        let quarantine = env::get_path("GIT_QUARANTINE_PATH")
            .map(|directory| gix::odb::at(directory, gix.object_hash()))
            .transpose();
        let quarantine = quarantine.context(|| "cannot open the quarantined objects")?;
        let uses_reftable = location.common_dir.join("reftable").is_dir();
        Ok(Self {
            is_case_insensitive: gix.config_snapshot().boolean("core.ignoreCase") == Some(true),
            location,
            gix,
            quarantine,
            uses_reftable,
            caches_merge_bases: false,
            worktrees: OnceCell::new(),
            object_cache: RefCell::default(),
        })
    }

    /// Enables caching of merge bases in the state directory, for hooks that run repeatedly.
    #[must_use]
    pub fn with_merge_base_cache(self) -> Self {
        Self { caches_merge_bases: true, ..self }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn state(&self) -> StateDirectory {
        self.location.state()
    }

    pub fn hash_kind(&self) -> gix::hash::Kind {
        self.gix.object_hash()
    }

    /// Whether a filter driver other than Git LFS is configured.
    pub fn has_custom_filters(&self) -> bool {
        let config = self.gix.config_snapshot();
        let mut sections = config.plumbing().sections_by_name("filter").into_iter().flatten();
        sections.any(|section| section.header().subsection_name().is_none_or(|name| name != "lfs"))
    }

    pub fn git(&self) -> Git {
        Git::for_location(&self.location)
    }

    pub fn get_config(&self, key: &str) -> Option<Vec<u8>> {
        self.gix.config_snapshot().string(key).map(Into::into)
    }

    /// Whether file names are case-insensitive in this repository (`core.ignoreCase`).
    pub fn is_case_insensitive(&self) -> bool {
        self.is_case_insensitive
    }

    pub fn is_config_enabled(&self, key: &str) -> bool {
        self.gix.config_snapshot().boolean(key) == Some(true)
    }

    /// Every registered worktree, the primary first. A bare clone has no primary.
    pub fn worktrees(&self) -> Result<&[Worktree]> {
        if let Some(cached) = self.worktrees.get() {
            return Ok(cached);
        }
        let all = self.find_primary().into_iter().chain(self.location.list_linked_worktrees()?).collect();
        Ok(self.worktrees.get_or_init(|| all))
    }

    pub fn find_worktree(&self, id: &WorktreeId) -> Result<Option<&Worktree>> {
        Ok(self.worktrees()?.iter().find(|worktree| worktree.id == *id))
    }

    /// The worktree that has `branch` checked out.
    pub fn find_worktree_by_branch(&self, branch: &[u8]) -> Result<Option<&Worktree>> {
        for worktree in self.worktrees()? {
            if self.read_head(&worktree.id)?.branch.is_some_and(|name| name == branch) {
                return Ok(Some(worktree));
            }
        }
        Ok(None)
    }

    pub fn find_primary(&self) -> Option<Worktree> {
        let common_dir = &self.location.common_dir;
        let root = if self.gix.config_snapshot().boolean("core.bare") == Some(true) {
            return None;
        } else if let Some(current) = self.location.worktree().filter(|current| current.id.is_primary()) {
            current.root
        } else if let Some(configured) = self.get_config("core.worktree") {
            paths::resolve_path(&common_dir.join(paths::from_bytes(&configured)))
        } else if common_dir.ends_with(".git") {
            common_dir.parent()?.to_owned()
        } else {
            // With `--separate-git-dir`, git does not record the primary's path, so install does.
            let recorded_root = paths::from_bytes(
                &record::load_record::<RecordedPrimary>(&self.state().detected_defaults_path()).ok()??.primary?.0,
            );
            Location::find_containing(&recorded_root).ok()?.filter(|location| location.git_dir == *common_dir)?.root?
        };
        Some(Worktree { id: WorktreeId::default(), root, git_dir: common_dir.clone() })
    }

    /// Whether git would commit only an LFS pointer for `file`. Returns `false` if git fails.
    pub fn is_lfs_tracked(&self, file: &std::path::Path) -> bool {
        self.git()
            .args(["check-attr", "-z", "filter", "--"])
            .arg(file)
            .run()
            .is_ok_and(|output| output.ends_with(b"\0lfs\0"))
    }

    /// Whether the ignore rules of `worktree` match `path`, regardless of whether it is tracked.
    pub fn is_ignored(&self, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
        self.load_ignore_rules(worktree)?.is_ignored(path, false)
    }

    /// Like [`Self::is_ignored`], for the directory `path` and therefore for all of its descendants.
    pub fn ignores_directory(&self, worktree: &Worktree, path: &RepoPath) -> Result<bool> {
        self.load_ignore_rules(worktree)?.is_ignored(path, true)
    }
}
