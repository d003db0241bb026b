//! A git call with parsed options.

use std::path::PathBuf;

use bstr::BString;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitCall {
    /// `None` if the paths depend on run-time values.
    pub paths: Option<GitPaths>,
    /// Config for this call alone, from `-c`, `--config-env`, `GIT_CONFIG_COUNT` and `GIT_CONFIG_PARAMETERS`, in the
    /// order in which git applies it. A key's section and name are in lower case, and its unknown parts read `*`. A
    /// value is None when unknown; a key without a value has `true`. A checkout's `--recurse-submodules` appears as
    /// `submodule.recurse`.
    pub settings: Vec<(String, Option<String>)>,
    /// The command line replaces or disables git's global or system config files.
    pub config_files_replaced: bool,
    /// The command line sets `GATEPOST_OVERRIDE` or `GATEPOST_PROBE`.
    pub overrides_gatepost: bool,
    /// `--no-verify` is in effect.
    pub skips_hooks: bool,
    pub action: Action,
}

/// The paths that git uses, absolute and resolved. Earlier commands in the command line may create them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitPaths {
    /// After every `-C`.
    pub cwd: PathBuf,
    pub git_dir: Option<PathBuf>,
    pub work_tree: Option<PathBuf>,
    /// `GIT_INDEX_FILE`.
    pub index_file: Option<PathBuf>,
}

/// A revision, a name or a pathspec. A pathspec is unmodified: relative to [`GitPaths::cwd`], possibly with wildcards
/// or magic such as `:/`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Word {
    Known(BString),
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    /// Known to change no file, index entry or local ref. Includes dry runs and requests for help.
    Read,
    /// A known subcommand that no gate evaluates, such as `tag` or `gc`. It may write.
    Other,
    /// A subcommand that is neither built in nor an alias, such as `flow`. It may change anything.
    Extension,
    /// Changes the index, files or HEAD of its worktree in a way that is not predicted, as `update-index` does.
    ModifyWorktree,
    /// The verb itself is unknown.
    Unknown,
    /// No paths means the whole worktree. `blanket` is that, or a pathspec such as `.`.
    Add {
        paths: Vec<Word>,
        blanket: bool,
        tracked_only: bool,
        force: bool,
    },
    /// With paths, only those are committed, unless `include` adds them to what is staged.
    Commit {
        all: bool,
        paths: Vec<Word>,
        include: bool,
        amend: bool,
    },
    Push {
        remote: Option<Word>,
        refspecs: Vec<Word>,
        force: bool,
        delete: bool,
    },
    /// With paths, only their index entries change. No target means HEAD.
    Reset {
        mode: ResetMode,
        target: Option<Word>,
        paths: Vec<Word>,
    },
    /// `switch`, `checkout` of a revision, and `gh pr checkout`.
    Switch(Switch),
    /// `restore`, `checkout` of paths, and `checkout-index -f`.
    Restore(Restore),
    /// Git treats `word` as a revision if it is one, else as a path, so the repository must be queried. For a single
    /// operand of `checkout`, a branch that exists only on a remote also counts as a revision.
    Ambiguous {
        word: Word,
        if_revision: Box<Action>,
        if_path: Box<Action>,
    },
    /// `read-tree -u`: the index and worktree follow the last tree. `force` is `--reset`.
    ReadTree {
        trees: Vec<Word>,
        force: bool,
    },
    Clean(Clean),
    Rm {
        paths: Vec<Word>,
        force: bool,
        cached: bool,
        recursive: bool,
    },
    Mv {
        sources: Vec<Word>,
        destination: Word,
        force: bool,
    },
    Stash(Stash),
    /// `branch -d`. `remote` says that the names are of remote-tracking branches.
    DeleteBranches {
        names: Vec<Word>,
        force: bool,
        remote: bool,
    },
    /// `branch -f`. No target means HEAD.
    ResetBranch {
        name: Word,
        target: Option<Word>,
    },
    /// `branch -m` or `-c`. No `from` means the current branch; `force` overwrites `to`.
    RenameBranch {
        from: Option<Word>,
        to: Word,
        force: bool,
        copy: bool,
    },
    /// `update-ref` of a branch. No `branch` means the current branch. No `target` deletes it.
    UpdateRef {
        branch: Option<Word>,
        target: Option<Word>,
    },
    /// `fetch` and `remote update`.
    Fetch {
        remote: Option<Word>,
        refspecs: Vec<Word>,
        force: bool,
    },
    /// `send-pack` and `http-push`, which update a remote without running the `pre-push` hook.
    SendPack,
    /// `reflog expire` of a set of reflogs that includes the stash, with the values of its two time options.
    ExpireStash {
        expire: Option<Word>,
        expire_unreachable: Option<Word>,
    },
    /// `filter-repo`, which ends with `reset --hard`. Unless `partial`, it also prunes the original commits.
    FilterRepo {
        force: bool,
        partial: bool,
    },
    /// `sparse-checkout` in cone mode. `directories` extend the current cone, or replace it if `replaces_cone`.
    SparseCheckout {
        directories: Vec<Word>,
        replaces_cone: bool,
        removes_untracked: bool,
    },
    /// `worktree add`. `root` is None when unknown. `checkout` sets the new worktree's HEAD.
    AddWorktree {
        root: Option<PathBuf>,
        checkout: Switch,
    },
    /// `branch NAME`, which fails if the branch exists. No `target` means HEAD.
    CreateBranch {
        name: Word,
        target: Option<Word>,
    },
    /// `init` and `clone`.
    CreateRepository,
    /// `worktree` is relative to [`GitPaths::cwd`], or a unique suffix of a worktree's path. `force` counts the flags.
    RemoveWorktree {
        worktree: Word,
        force: usize,
    },
    MoveWorktree {
        worktree: Word,
        destination: Word,
    },
    PruneWorktrees,
    /// Brings commits into the current branch. `revisions` are the operands: for `pull` a remote and refspecs, for
    /// `rebase` the upstream and the branch to switch to, for `am` none.
    Integrate {
        verb: Integration,
        step: Step,
        revisions: Vec<Word>,
        onto: Option<Word>,
        autostash: bool,
        /// `rebase --interactive`, which may drop, reorder or combine commits.
        interactive: bool,
    },
    /// `apply`. The files that it changes in the worktree follow as writes and removals.
    Apply {
        index: bool,
        worktree: bool,
    },
    /// `apply --reverse` of a patch that is known only at run time, as in `git diff | git apply -R`.
    ReverseUnknownPatch,
    /// `submodule update` or `deinit` with `--force`, which discards the changes in submodules.
    ForceSubmodules,
    /// A step of `bisect` that may check out another commit.
    Bisect,
    Config {
        file: ConfigFile,
        change: ConfigChange,
    },
}

impl Action {
    pub fn name(&self) -> String {
        match self {
            Self::Ambiguous { if_revision, if_path, .. } => format!("{} or {}", if_revision.name(), if_path.name()),
            Self::Reset { mode, .. } => format!("reset --{mode:?}").to_lowercase(),
            other => <&str>::from(other).to_owned(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResetMode {
    Soft,
    Mixed,
    Hard,
    Merge,
    Keep,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Switch {
    /// The branch or commit, or a new branch's start. None means HEAD, and `-` is given as `@{-1}`.
    pub target: Option<Word>,
    pub new_branch: Option<Word>,
    /// `-B` or `-C`: a branch with the new name is overwritten.
    pub resets_branch: bool,
    pub orphan: bool,
    pub detach: bool,
    /// Local changes are discarded.
    pub force: bool,
    pub merge: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restore {
    /// None means the index.
    pub source: Option<Word>,
    pub paths: Vec<Word>,
    pub staged: bool,
    pub worktree: bool,
    /// Tracked files that the source lacks are kept.
    pub overlay: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clean {
    /// Empty means everything under [`GitPaths::cwd`].
    pub paths: Vec<Word>,
    pub directories: bool,
    pub ignored: Ignored,
    pub excludes: Vec<Word>,
    /// With 0 git refuses, unless `clean.requireForce` is off. With 2 it also removes nested repositories.
    pub force: usize,
}

/// What `clean` does with ignored files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    Kept,
    /// `-x`.
    Also,
    /// `-X`.
    Only,
}

/// No entry means the newest. A bare number is given as `stash@{N}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stash {
    /// No paths means the whole worktree.
    Push {
        paths: Vec<Word>,
        untracked: bool,
        ignored: bool,
        staged_only: bool,
        keep_index: bool,
    },
    Pop(Option<Word>),
    Apply(Option<Word>),
    Drop(Option<Word>),
    Branch {
        name: Word,
        entry: Option<Word>,
    },
    Clear,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Integration {
    Merge,
    Pull,
    Rebase,
    CherryPick,
    Revert,
    Am,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Start,
    Continue,
    Skip,
    Abort,
    Quit,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConfigFile {
    Local,
    Worktree,
    Global,
    System,
    /// `--file`, resolved. None when unknown.
    Named(Option<PathBuf>),
}

/// Keys, sections and values are given as in [`GitCall::settings`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConfigChange {
    Set {
        key: String,
        value: Option<String>,
    },
    Unset {
        key: String,
    },
    RemoveSection {
        section: String,
    },
    RenameSection {
        from: String,
        to: String,
    },
    /// Opens an editor.
    Edit,
}
