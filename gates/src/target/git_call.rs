//! A git call, resolved to its repository and worktree, and the meaning of its arguments there.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{ErrorKind, Result};
use gatepost_hook_config::git::is_false_value;
use gatepost_repo::git::Git;
use gatepost_repo::location::{Location, Worktree};
use gatepost_repo::{ObjectId, Repo, Status, parse_id};
use gatepost_shell::{Action, GitPaths, Integration, Stash, Word, WriteMode};

use super::file_change::ChangeKind;
use crate::context::GateContext;

const RECURSE_KEY: &str = "submodule.recurse";

/// The directory, repository and worktree of a git call in this clone.
#[derive(Clone)]
pub(crate) struct GitCallContext<'a> {
    pub context: &'a GateContext<'a>,
    pub git_paths: &'a GitPaths,
    /// As in [`gatepost_shell::GitCall::settings`].
    pub settings: &'a [(String, Option<String>)],
    /// The call's working directory, or its nearest existing ancestor.
    pub cwd: &'a Path,
    pub location: Location,
    /// The worktree whose files it would change. None in a bare repository, and in a worktree that the line has yet to
    /// add.
    pub worktree: Option<Worktree>,
    /// Identifies the HEAD that the call uses: its git directory, or the root of a worktree that the line adds.
    pub head_key: PathBuf,
}

/// Returns the bytes of each word, or `None` if any word is unknown.
pub(crate) fn to_known_bytes<'a>(words: impl IntoIterator<Item = &'a Word>) -> Option<Vec<&'a [u8]>> {
    words.into_iter().map(|word| if let Word::Known(bytes) = word { Some(bytes.as_slice()) } else { None }).collect()
}

/// Maps a pathspec error to an empty result: the command itself would fail and modify nothing.
pub(crate) fn ignore_pathspec_error<T: Default>(listing: Result<T>) -> Result<T> {
    listing.or_else(|error| if error.kind() == ErrorKind::InvalidPathspec { Ok(T::default()) } else { Err(error) })
}

impl GitCallContext<'_> {
    /// Whether a checkout also updates the files of submodules. An unknown value counts as `true`.
    pub fn recurses_into_submodules(&self) -> bool {
        match self.settings.iter().rfind(|(key, _)| key == RECURSE_KEY) {
            Some((_, value)) => value.as_ref().is_none_or(|value| !is_false_value(value.as_bytes())),
            None => self.context.repo.is_config_enabled(RECURSE_KEY),
        }
    }

    /// Returns a git command that locates the repository and interprets pathspecs as the call itself would.
    pub fn git(&self) -> Git {
        let overrides = [
            ("GIT_DIR", &self.git_paths.git_dir),
            ("GIT_WORK_TREE", &self.git_paths.work_tree),
            ("GIT_INDEX_FILE", &self.git_paths.index_file),
        ];
        let git = Git::in_directory(self.cwd).with_pathspec_patterns().env("LC_ALL", "C");
        overrides.into_iter().fold(git, |git, (name, value)| value.iter().fold(git, |git, value| git.env(name, value)))
    }

    /// Returns this call relocated to another worktree whose HEAD or index `action` changes: the one that owns the
    /// call's git directory, or the one that has the updated branch checked out.
    pub fn find_other_affected(&self, repo: &Repo, action: &Action) -> Result<Option<Self>> {
        let affected = match action {
            Action::UpdateRef { branch: Some(Word::Known(branch)), .. } => repo.find_worktree_by_branch(branch)?,
            Action::Clean(_) => None,
            _ if self.worktree.is_none() || get_mutating_command_name(action).is_none() => None,
            _ => repo.find_worktree(&self.location.worktree_id())?,
        };
        let other = affected.filter(|affected| self.worktree.as_ref().is_none_or(|own| own.root != affected.root));
        Ok(other.map(|other| Self { worktree: Some(other.clone()), ..self.clone() }))
    }

    pub fn working_directory(&self) -> &Path {
        &self.git_paths.cwd
    }

    /// Lists the uncommitted changes under `pathspecs`, or in the whole worktree if any pathspec is unknown.
    pub fn list_status(&self, pathspecs: &[Word], include_ignored: bool) -> Result<Vec<Status>> {
        if let Some(entries) = (!include_ignored).then(|| self.find_checkpoint_status(pathspecs)).flatten() {
            return Ok(entries.to_vec());
        }
        let pathspecs = to_known_bytes(pathspecs).unwrap_or_default();
        // In a directory that does not exist yet, a relative pathspec matches no existing file.
        if self.worktree.is_none() || (self.cwd != self.git_paths.cwd && !pathspecs.is_empty()) {
            return Ok(Vec::new());
        }
        ignore_pathspec_error(Status::list(self.git(), &pathspecs, include_ignored))
    }

    /// `None` unless `pathspecs` select the whole worktree, with its own git directory and index.
    fn find_checkpoint_status(&self, pathspecs: &[Word]) -> Option<&[Status]> {
        let is_whole = self.resolve_literal_paths(pathspecs)?.iter().all(|path| path.as_bytes().is_empty());
        let worktree = self.location.worktree().filter(|it| is_whole && self.worktree.as_ref() == Some(it))?;
        self.context.get_checkpoint_status(&worktree)
    }

    /// Resolves `pathspecs` to paths. Returns `None` unless all are literal and the call uses the default index.
    pub fn resolve_literal_paths(&self, pathspecs: &[Word]) -> Option<Vec<RepoPath>> {
        let uses_default_paths = self.git_paths.index_file.is_none()
            && self.git_paths.git_dir.is_none()
            && self.git_paths.work_tree.is_none();
        let root = &self.worktree.as_ref().filter(|_| uses_default_paths)?.root;
        let resolve_literal = |pathspec: &[u8]| {
            let absolute_path = paths::normalize_path(&self.git_paths.cwd.join(paths::from_bytes(pathspec)));
            RepoPath::from_absolute(root, &absolute_path).filter(|_| pathspec.find_byteset(br":*?[\").is_none())
        };
        to_known_bytes(pathspecs)?.into_iter().map(resolve_literal).collect()
    }

    /// Resolves `word` to a commit. `None` means HEAD.
    pub fn resolve_commit(&self, word: Option<&Word>) -> Result<Option<ObjectId>> {
        let name: &[u8] = match word {
            None => b"HEAD",
            Some(Word::Known(name)) => name,
            Some(Word::Unknown) => return Ok(None),
        };
        let call = self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        let mut call = call.arg(paths::from_bytes(&[name, b"^{commit}"].concat()));
        // If git rejects the name, the command itself will fail, so this is not a check error.
        let output = call.output()?;
        output.status.success().then(|| parse_id(output.stdout.trim())).transpose()
    }

    /// Lists the files under `pathspecs` that differ between `source` and HEAD. Empty if an argument is unknown.
    pub fn list_paths_differing_from_head(&self, source: &Word, pathspecs: &[Word]) -> Result<Vec<RepoPath>> {
        let (Some(source), Some(pathspecs)) = (self.resolve_commit(Some(source))?, to_known_bytes(pathspecs)) else {
            return Ok(Vec::new());
        };
        let call = self.git().args(["diff-tree", "-r", "-z", "--name-only", "HEAD", &source.to_string(), "--"]);
        let listing = ignore_pathspec_error(call.args(pathspecs.into_iter().map(paths::from_bytes)).run())?;
        Ok(RepoPath::parse_nul_separated(&listing).collect())
    }

    /// Lists the files that `revisions` (commits or ranges) change. Empty if an argument is unknown.
    pub fn list_paths_changed_by(&self, revisions: &[Word]) -> Result<Vec<RepoPath>> {
        let Some(revisions) = to_known_bytes(revisions).filter(|revisions| !revisions.is_empty()) else {
            return Ok(Vec::new());
        };
        let options =
            ["--no-walk", "--format=", "--name-only", "-z", "--no-renames", "--no-relative", "--no-show-signature"];
        let call = self.git().arg("log").args(options).arg("--end-of-options");
        // If git rejects a name, the command itself will fail.
        let listing = call.args(revisions.into_iter().map(paths::from_bytes)).arg("--").output()?.stdout;
        Ok(RepoPath::parse_nul_separated(&listing).collect())
    }

    /// Resolves whether the ambiguous word in `action` is a revision or a path.
    pub fn resolve_ambiguous_action<'e>(&self, repo: &Repo, action: &'e Action) -> Result<&'e Action> {
        let Action::Ambiguous { word, if_revision, if_path } = action else { return Ok(action) };
        let Word::Known(name) = word else { return Ok(if_revision) };
        let exists_on_remote = |remote: &bstr::BString| {
            repo.resolve_revision(&[b"refs/remotes/", remote.as_slice(), b"/", name].concat())
                .is_ok_and(|id| id.is_some())
        };
        let is_revision = self.resolve_commit(Some(word))?.is_some()
            || (matches!(**if_revision, Action::Switch(_)) && repo.list_remotes().iter().any(exists_on_remote));
        Ok(if is_revision { if_revision } else { if_path })
    }

    /// Lists the paths that `git mv` or `git rm` removes or creates, so that they are held like any other write.
    pub fn list_mv_rm_changes(&self, action: &Action) -> Vec<(PathBuf, ChangeKind<'static>)> {
        let files = |words| {
            to_known_bytes(words)
                .unwrap_or_default()
                .into_iter()
                .map(|name| self.working_directory().join(paths::from_bytes(name)))
                .filter(|path| path.exists() && !path.is_symlink())
                .map(|path| paths::resolve_path(&path))
        };
        match action {
            Action::Rm { paths, cached: false, .. } => files(paths)
                .filter(|path| path.is_file())
                .map(|path| (path, ChangeKind::Remove { recursive: false, is_move: false }))
                .collect(),
            Action::Mv { sources, destination: Word::Known(to), .. } => {
                let to = paths::resolve_path(&self.working_directory().join(paths::from_bytes(to)));
                let to_move_changes = |from: PathBuf| {
                    let to = if to.is_dir() { to.join(from.file_name().unwrap_or_default()) } else { to.clone() };
                    [
                        (from, ChangeKind::Remove { recursive: false, is_move: true }),
                        (to, ChangeKind::Write(&WriteMode::Edit)),
                    ]
                };
                files(sources).flat_map(to_move_changes).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Resolves `word` as git does: by a unique path suffix, or else by the full path.
    pub fn find_worktree_by_argument<'a>(&self, repo: &'a Repo, word: &Word) -> Result<Option<&'a Worktree>> {
        let Word::Known(name) = word else { return Ok(None) };
        let (worktrees, name) = (repo.worktrees()?, paths::from_bytes(name));
        if let [unique_match] =
            worktrees.iter().filter(|worktree| worktree.root.ends_with(&name)).collect::<Vec<_>>()[..]
        {
            return Ok(Some(unique_match));
        }
        let root = paths::resolve_path(&self.working_directory().join(name));
        Ok(worktrees.iter().find(|worktree| worktree.root == root))
    }
}

/// Returns the command's name if it changes the files, the index or the HEAD of the worktree that it runs in.
pub(crate) fn get_mutating_command_name(action: &Action) -> Option<&'static str> {
    Some(match action {
        Action::Add { .. } => "git add",
        Action::Commit { .. } => "git commit",
        Action::Reset { .. } => "git reset",
        Action::Switch(_) => "git switch",
        Action::Restore(_) => "git restore",
        Action::ReadTree { .. } => "git read-tree",
        Action::Clean(_) => "git clean",
        Action::Rm { .. } => "git rm",
        Action::Mv { .. } => "git mv",
        Action::Stash(Stash::Push { .. } | Stash::Pop(_) | Stash::Apply(_) | Stash::Branch { .. }) => "git stash",
        Action::Integrate { verb: Integration::Merge, .. } => "git merge",
        Action::Integrate { verb: Integration::Pull, .. } => "git pull",
        Action::Integrate { verb: Integration::Rebase, .. } => "git rebase",
        Action::Integrate { .. } | Action::Apply { index: true, .. } | Action::ReverseUnknownPatch => {
            "applying commits or a patch"
        }
        Action::Bisect => "git bisect",
        Action::ModifyWorktree | Action::SparseCheckout { .. } | Action::FilterRepo { .. } => "this git command",
        Action::UpdateRef { branch: None, .. } => "git update-ref",
        Action::ForceSubmodules => "git submodule",
        Action::RenameBranch { from: None, copy: false, .. } => "git branch -m",
        _ => return None,
    })
}
