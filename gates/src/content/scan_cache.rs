//! Data about a scan as a whole, computed only if a finding needs it.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::OnceLock;

use bstr::ByteSlice;
use gatepost_core::lines::{self, LineSet};
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_policy::Policy;
use gatepost_repo::{Change, Delta, Entry, Kind, LfsPointer, ObjectId, Repo};
use gatepost_scan::{Text, leak, placeholder};
use gatepost_verdict::Gate;

use super::{MAX_FILE_BYTES, ScanTarget};

pub(crate) struct ScanCache<'a> {
    target: ScanTarget<'a>,
    delta: &'a Delta,
    policy: &'a Policy,
    hasher: RandomState,
    /// Content hashes, each with whether its source path was exempt.
    replaced_blobs: OnceLock<HashSet<(u64, bool)>>,
    removed_lines: OnceLock<HashSet<(u64, bool)>>,
    open_questions: OnceLock<HashSet<String>>,
    submodule_paths: OnceLock<Result<HashSet<RepoPath>>>,
}

/// A blob as text, or for an LFS pointer the content that it stands for. None if it cannot be read, which only ever
/// makes more of a change count as new.
pub(super) fn read_blob_text(repo: &Repo, blob: ObjectId) -> Option<String> {
    repo.get_blob_size(blob).ok().filter(|&size| size <= MAX_FILE_BYTES)?;
    let mut bytes = repo.read_blob(blob).ok()?;
    if let Some(pointer) = LfsPointer::parse(&bytes) {
        bytes = files::read_with_size_limit(&repo.get_lfs_object_path(pointer), MAX_FILE_BYTES >> 20).ok()??;
    }
    Some(Text::decode(&bytes).as_str().to_owned())
}

fn read_entry_text(repo: &Repo, entry: Option<Entry>) -> Option<String> {
    read_blob_text(repo, entry?.id_if_kind(Kind::File)?)
}

/// `changes` is sorted by path.
fn find_change<'a>(changes: &'a [Change], path: &RepoPath) -> Option<&'a Change> {
    changes.get(changes.binary_search_by(|change| change.path.cmp(path)).ok()?)
}

impl<'a> ScanCache<'a> {
    pub fn new(target: ScanTarget<'a>, delta: &'a Delta, policy: &'a Policy) -> Self {
        let (hasher, replaced_blobs, removed_lines, open_questions, submodule_paths) = Default::default();
        Self { target, delta, policy, hasher, replaced_blobs, removed_lines, open_questions, submodule_paths }
    }

    pub fn scans_whole_files(&self) -> bool {
        matches!(self.target, ScanTarget::Files(_))
    }

    pub fn commit(&self) -> Option<ObjectId> {
        if let ScanTarget::Commit { commit, .. } = self.target { Some(commit) } else { None }
    }

    pub fn has_history(&self) -> bool {
        self.delta.per_parent.iter().flatten().any(|change| change.old.is_some())
    }

    /// Whether leak checks are relaxed at `path`. Content that moves out of such a path counts as new.
    fn is_exempt(&self, path: &RepoPath) -> bool {
        leak::is_fixture_path(path.as_bytes())
            || self.policy.exclude.get(&Gate::Leak).is_some_and(|globs| globs.matches(path))
    }

    /// Whether `moved`, a blob or a line, comes to `path` from a path that was checked at least as strictly.
    fn is_moved_from(&self, sources: &HashSet<(u64, bool)>, moved: impl Hash, path: &RepoPath) -> bool {
        let hash = self.hasher.hash_one(moved);
        sources.contains(&(hash, false)) || (sources.contains(&(hash, true)) && self.is_exempt(path))
    }

    /// Whether the change removes the identical `blob` from another path.
    pub fn is_renamed(&self, blob: ObjectId, path: &RepoPath) -> bool {
        let replaced = self.replaced_blobs.get_or_init(|| {
            let old = |change: &Change| {
                Some((self.hasher.hash_one(change.old?.id_if_kind(Kind::File)?), self.is_exempt(&change.path)))
            };
            self.delta.per_parent.iter().flatten().filter_map(old).collect()
        });
        self.is_moved_from(replaced, blob, path)
    }

    /// Whether the change removes the same `line` elsewhere, so that adding it is a move. Ignores indentation, since
    /// moved code is often re-indented.
    pub fn was_removed(&self, repo: &Repo, line: &str, path: &RepoPath) -> bool {
        let removed = self.removed_lines.get_or_init(|| {
            let mut removed = HashSet::new();
            for change in self.delta.per_parent.iter().flatten() {
                let Some(old) = read_entry_text(repo, change.old) else { continue };
                let (new, is_exempt) =
                    (read_entry_text(repo, change.new).unwrap_or_default(), self.is_exempt(&change.path));
                let deleted_lines = LineSet::from_removed(&lines::compute_hunks(old.as_bytes(), new.as_bytes()));
                let lines = (0..).zip(old.lines()).filter(|(number, _)| deleted_lines.contains(*number));
                removed.extend(lines.map(|(_, line)| (self.hasher.hash_one(line.trim_ascii()), is_exempt)));
            }
            removed
        });
        self.is_moved_from(removed, line.trim_ascii(), path)
    }

    pub fn is_of_index(&self) -> bool {
        matches!(self.target, ScanTarget::Staged { .. })
    }

    /// Whether a parent has an entry of `kind` at `path`.
    pub fn had_entry(&self, path: &RepoPath, kind: Kind) -> bool {
        self.delta.per_parent.iter().filter_map(|changes| find_change(changes, path)?.old).any(|old| old.kind == kind)
    }

    /// Whether `.gitmodules`, as the target has it, lists `path`.
    pub fn is_submodule(&self, repo: &Repo, path: &RepoPath) -> Result<bool> {
        let submodule_paths = self.submodule_paths.get_or_init(|| self.read_submodule_paths(repo));
        submodule_paths.as_ref().map(|paths| paths.contains(path)).map_err(Clone::clone)
    }

    fn read_submodule_paths(&self, repo: &Repo) -> Result<HashSet<RepoPath>> {
        let gitmodules = RepoPath::new(".gitmodules");
        let source = match self.target {
            ScanTarget::Files(_) => Some("--file=.gitmodules".to_owned()),
            ScanTarget::Staged { parents } | ScanTarget::Commit { parents, .. } => {
                let blob = match self.delta.per_parent.first().and_then(|changes| find_change(changes, &gitmodules)) {
                    Some(change) => change.new.and_then(|entry| entry.id_if_kind(Kind::File)),
                    None => repo.find_file_blob(parents.first().copied(), &gitmodules)?,
                };
                blob.map(|blob| format!("--blob={blob}"))
            }
        };
        let Some(source) = source else { return Ok(HashSet::new()) };
        let listing =
            repo.git().args(["config", "-z", &source, "--get-regexp", r"^submodule\..*\.path$"]).run_query()?;
        let listing = listing.unwrap_or_default();
        let values = listing.split_str("\0").filter_map(|entry| Some(entry.split_once_str("\n")?.1));
        Ok(values.map(RepoPath::new).collect())
    }

    pub fn open_questions(&self, repo: Option<&Repo>) -> &HashSet<String> {
        self.open_questions.get_or_init(|| {
            self.read_specifications(repo)
                .iter()
                .flat_map(|text| placeholder::list_question_ids(&Text::decode(text)))
                .collect()
        })
    }

    /// Reads every specification in the scanned version. An unreadable one defines no questions.
    fn read_specifications(&self, repo: Option<&Repo>) -> Vec<Vec<u8>> {
        let specs = &self.policy.placeholder.specs;
        let full_tree = match self.target {
            ScanTarget::Commit { commit, .. } => ScanTarget::Commit { commit, parents: &[] },
            ScanTarget::Staged { .. } | ScanTarget::Files(_) => ScanTarget::Staged { parents: &[] },
        };
        let full_tree = full_tree.compute_delta(repo).unwrap_or_default();
        let tracked = full_tree.additions().filter(|(path, ..)| specs.matches(path));
        let ScanTarget::Files(requested_files) = self.target else {
            return tracked
                .filter_map(|(_, entry, _)| Some(read_entry_text(repo?, Some(entry))?.into_bytes()))
                .collect();
        };
        let root = repo.and_then(|repo| repo.location().root.as_ref());
        let requested_files =
            requested_files.iter().filter(|file| specs.matches(&file.path)).map(|file| file.absolute_path.clone());
        let locations = tracked.filter_map(|(path, ..)| Some(path.to_absolute(root?))).chain(requested_files);
        locations
            .filter(|location| location.is_file())
            .filter_map(|location| files::read_prefix(&location, MAX_FILE_BYTES).ok())
            .collect()
    }
}
