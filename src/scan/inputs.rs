//! Resolves `--staged`, `--range`, `--all` or paths to a `Selection`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::platform::{Platform, expand_wildcards};
use gatepost_core::{Context, Error, Result, env, files, parallel, text};
use gatepost_gates::content::DiskFile;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::ObjectId;
use gatepost_repo::Repo;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Inputs {
    /// The lines that the next commit would add
    #[arg(long)]
    staged: bool,
    /// The commits that B has and A lacks, as the push guard would scan them
    #[arg(long, value_name = "A..B")]
    range: Option<OsString>,
    /// The commits that a server is receiving, read from the pre-receive hook's stdin
    #[arg(long)]
    pre_receive: bool,
    /// Every tracked file, as it is on disk
    #[arg(long)]
    all: bool,
    /// Files and directories, except ignored files in those directories [default: the current directory]
    paths: Vec<PathBuf>,
}

pub enum Selection {
    Staged {
        parents: Vec<ObjectId>,
    },
    Range {
        from: ObjectId,
        to: ObjectId,
    },
    /// The new tips of a push that a server is receiving.
    Received {
        tips: Vec<ObjectId>,
    },
    /// All files at HEAD, in a repository without a worktree.
    Head(ObjectId),
    /// `problems` has an error for each requested path that could not be read.
    Files {
        files: Vec<DiskFile>,
        problems: Vec<Error>,
        is_all_tracked: bool,
    },
}

pub fn require_repo(repo: Option<&Repo>) -> Result<&Repo> {
    repo.ok_or_else(|| Error::usage("this is not in a git repository").hint("name files or directories instead"))
}

impl Inputs {
    pub fn select(&self, repo: Option<&Repo>, effective_policy: &EffectivePolicy) -> Result<Selection> {
        if self.staged {
            let repo = require_repo(repo)?;
            Ok(Selection::Staged { parents: repo.list_commit_sources(|| effective_policy.resolve_trunk(repo))? })
        } else if let Some(range) = &self.range {
            select_range(require_repo(repo)?, range.as_encoded_bytes())
        } else if self.pre_receive {
            Ok(Selection::Received { tips: gatepost_hooks::git::read_received_tips()? })
        } else if self.all {
            select_tracked(require_repo(repo)?)
        } else {
            let (default_paths, paths) = ([PathBuf::from(".")], expand_wildcards(&self.paths, Platform::CURRENT));
            select_paths(if paths.is_empty() { &default_paths } else { &paths }, repo)
        }
    }
}

fn resolve_commit(repo: &Repo, name: &[u8]) -> Result<ObjectId> {
    let name = if name.is_empty() { b"HEAD" } else { name };
    let commit = repo.resolve_revision(&[name, b"^{commit}"].concat())?;
    commit.ok_or_else(|| {
        Error::usage(format!("{} is not a commit here", text::quote_name(name)))
            .hint("a shallow clone may need `git fetch --unshallow`")
    })
}

fn select_range(repo: &Repo, range: &[u8]) -> Result<Selection> {
    let Some((from, to)) = range.split_once_str("...").or_else(|| range.split_once_str("..")) else {
        return Err(Error::usage(format!("{} is not a range", text::quote_name(range))).hint("write A..B"));
    };
    Ok(Selection::Range { from: resolve_commit(repo, from)?, to: resolve_commit(repo, to)? })
}

fn select_tracked(repo: &Repo) -> Result<Selection> {
    let Some(root) = &repo.location().root else {
        return resolve_commit(repo, b"HEAD").map(Selection::Head);
    };
    let file = |path: RepoPath| DiskFile { display_path: path.clone(), absolute_path: path.to_absolute(root), path };
    Ok(Selection::Files {
        files: repo.list_tracked_paths()?.into_iter().map(file).collect(),
        problems: Vec::new(),
        is_all_tracked: true,
    })
}

fn select_paths(arguments: &[PathBuf], repo: Option<&Repo>) -> Result<Selection> {
    let root = repo.and_then(|repo| repo.location().root.as_deref());
    let (current_directory, mut selected, mut problems) = (env::current_dir()?, Vec::new(), Vec::new());
    for argument in arguments {
        // A symlink argument is followed. A symlink found in a directory is not.
        let start = paths::resolve_path(&current_directory.join(argument));
        let describe = |absolute_path: PathBuf| {
            let relative_path = absolute_path.strip_prefix(&start).unwrap_or(&absolute_path);
            let display_path: PathBuf = argument
                .components()
                .chain(relative_path.components())
                .filter(|part| *part != std::path::Component::CurDir)
                .collect();
            let display_path = RepoPath::new(paths::to_forward_slash_bytes(&display_path));
            // Outside a repository, directories above the scanned path must not affect a file's classification.
            let bases = root.into_iter().chain([current_directory.as_path()]).chain(start.parent());
            let path =
                bases.into_iter().find_map(|base| RepoPath::from_absolute(base, &absolute_path)).unwrap_or_default();
            DiskFile { path, display_path, absolute_path }
        };
        let previous_count = selected.len();
        match files::get_metadata(&start) {
            Ok(Some(directory)) if directory.is_dir() => {
                let walked = walk_directory(&start).into_iter();
                let walked: Vec<_> =
                    walked.filter_map(|entry| entry.map_err(|error| problems.push(error)).ok()).collect();
                selected.extend(parallel::map_items(&walked, &(), |(), path| describe(path.clone())));
                // The walk skips all files that match an ignore rule, but git does not ignore tracked files.
                if let Some((repo, root)) = repo.zip(root) {
                    let tracked = repo.list_tracked_paths()?.into_iter().map(|path| path.to_absolute(root));
                    let walked: HashSet<_> = walked.into_iter().collect();
                    selected.extend(
                        tracked
                            .filter(|file| file.starts_with(&start) && !walked.contains(file) && file.is_file())
                            .map(describe),
                    );
                }
            }
            Ok(Some(file)) if file.is_file() => selected.push(describe(start.clone())),
            Ok(_) => {}
            Err(error) => problems.push(error),
        }
        if selected.len() == previous_count {
            let cause = if start.is_dir() {
                "holds no file that git would not ignore"
            } else if start.exists() {
                "is not a regular file"
            } else {
                "does not exist"
            };
            problems.push(Error::io(format!("{} {cause}", text::format_path(argument))));
        }
    }
    selected.sort_unstable_by(|one, other| one.display_path.cmp(&other.display_path));
    selected.dedup();
    Ok(Selection::Files { files: selected, problems, is_all_tracked: false })
}

fn walk_directory(directory: &Path) -> Vec<Result<PathBuf>> {
    let (sender, receiver) = mpsc::channel();
    let mut walker = ignore::WalkBuilder::new(directory);
    walker.hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git").build_parallel().run(|| {
        Box::new(|entry| {
            if !entry.as_ref().is_ok_and(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
                let _ = sender.send(entry.map(ignore::DirEntry::into_path).context(|| "cannot walk a directory"));
            }
            ignore::WalkState::Continue
        })
    });
    receiver.try_iter().collect()
}
