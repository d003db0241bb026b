//! Evaluates ignore rules: those on disk, or with other `.gitignore` contents.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use gix::glob::pattern::Case;
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use crate::Repo;
use crate::location::Worktree;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Result, files};

pub const IGNORE_FILE_NAME: &[u8] = b".gitignore";

/// Replacement contents by the path of a `.gitignore` file. A removed file has empty content.
pub type IgnoreOverrides = BTreeMap<RepoPath, Vec<u8>>;

/// The ignore rules on disk in one worktree. Each `.gitignore` is read when a path below it is first matched.
pub struct IgnoreRules {
    repository: gix::Repository,
    stack: gix::worktree::Stack,
}

impl IgnoreRules {
    pub fn is_ignored(&mut self, path: &RepoPath, is_directory: bool) -> Result<bool> {
        let mode = if is_directory { Mode::DIR } else { Mode::FILE };
        let platform = self.stack.at_path(path.to_path(), Some(mode), &self.repository.objects);
        Ok(platform.context(|| format!("cannot read the ignore rules for {path}"))?.is_excluded())
    }
}

impl Repo {
    pub fn load_ignore_rules(&self, worktree: &Worktree) -> Result<IgnoreRules> {
        let describe_failure = || format!("cannot read the ignore rules of {}", worktree.id);
        let (mut repository, empty_index) = (self.gix.clone(), gix::index::State::new(self.gix.object_hash()));
        repository.set_workdir(worktree.root.clone()).context(describe_failure)?;
        let stack = repository.excludes(&empty_index, None, Default::default()).context(describe_failure)?.detach();
        Ok(IgnoreRules { repository, stack })
    }

    /// Returns the `paths` that are not ignored in `worktree` once `overrides` apply. `extra_patterns` take precedence
    /// over every file, as the patterns of `git clean --exclude` do.
    pub fn filter_unignored(
        &self,
        worktree: &Worktree,
        overrides: &IgnoreOverrides,
        extra_patterns: &[&[u8]],
        paths: Vec<RepoPath>,
    ) -> Result<Vec<RepoPath>> {
        let context = || format!("cannot read the ignore rules of {}", worktree.id);
        let root = &worktree.root;
        let mut repository = self.gix.clone();
        repository.set_workdir(root.clone()).context(context)?;
        // With an empty index as the source, only `info/exclude` and `core.excludesFile` are read.
        let empty_index = gix::index::State::new(self.gix.object_hash());
        let mut global_rules = repository.excludes(&empty_index, None, Source::IdMapping).context(context)?;

        // A directory sorts before its descendants, and the list that is added last takes precedence.
        let mut directories: BTreeSet<_> = paths.iter().flat_map(|path| path.prefixes().rev().skip(1)).collect();
        directories.insert(RepoPath::default());
        let mut search = gix::ignore::Search::default();
        for directory in directories {
            let file = directory.join(IGNORE_FILE_NAME);
            let content = match overrides.get(&file) {
                Some(content) => content.clone(),
                None => files::read_file(&file.to_absolute(root))?.unwrap_or_default(),
            };
            if !content.is_empty() {
                search
                    .add_patterns_buffer(&content, file.to_absolute(root), Some(root), Default::default())
                    .context(context)?;
            }
        }
        let extra_patterns = bstr::join("\n", extra_patterns);
        search.add_patterns_buffer(&extra_patterns, "--exclude", None, Default::default()).context(context)?;

        let case = if self.is_case_insensitive() { Case::Fold } else { Case::Sensitive };
        let mut unignored = Vec::new();
        'paths: for path in paths {
            for prefix in path.prefixes() {
                let is_directory =
                    prefix != path || files::get_metadata(&path.to_absolute(root))?.is_some_and(|it| it.is_dir());
                let mode = if is_directory { Mode::DIR } else { Mode::FILE };
                let name = prefix.as_bytes().as_bstr();
                let is_ignored = match search.pattern_matching_relative_path(name, Some(is_directory), case) {
                    Some(found) => !found.pattern.is_negative(),
                    None => global_rules.at_path(prefix.to_path(), Some(mode)).context(context)?.is_excluded(),
                };
                if is_ignored {
                    continue 'paths;
                }
            }
            unignored.push(path);
        }
        Ok(unignored)
    }
}
