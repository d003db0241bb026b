//! Moves a branch by compare-and-swap, together with the checkouts that are on it.
//!
//! `git update-ref` locks the ref and waits for the word `commit`. A shell then updates the checkouts and sends that
//! word. Both run outside this process's group. If this process is killed before the shell starts, git aborts the
//! transaction; after that, both finish. So the ref and the files stay consistent, and no lock file remains.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;
use gatepost_coord::visibility;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Context, Error, Result, files, platform, text};
use gatepost_repo::git::{self, Git};
use gatepost_repo::location::Worktree;
use gatepost_repo::{ObjectId, Repo};

use crate::outcome::format_files;

/// Arguments: the old commit, the new commit, and the root of each checkout. If one checkout fails, the earlier ones are
/// switched back, and the exit code is the number of checkouts from that one to the last. The first attempt of a
/// command fails if the index has stale file metadata, or if a concurrent `git status` has locked it.
const CHECKOUT_SCRIPT: &str = r#"old=$1 new=$2; shift 2
switch_tree() { git read-tree --no-recurse-submodules -m -u "$@" >&2; }
refresh_and_run() { git update-index -q --refresh >/dev/null 2>&1; "$@"; }
retry() { "$@" 2>/dev/null || refresh_and_run "$@" 2>/dev/null || { sleep 1; refresh_and_run "$@"; }; }
update_checkouts() (
    cd "$1" && { [ $# = 1 ] || index_tree=$(retry git write-tree); } && retry switch_tree "$old" "$new" || exit $#
    shift
    [ $# = 0 ] || update_checkouts "$@" || { code=$?; retry switch_tree "$(retry git write-tree)" "$index_tree"; exit $code; }
)
[ $# = 0 ] || update_checkouts "$@" || exit
echo commit"#;

/// A transaction that a killed caller started may still hold the lock.
const REF_LOCK_TIMEOUTS: [&str; 4] = ["-c", "core.filesRefLockTimeout=10000", "-c", "reftable.lockTimeout=10000"];

/// The reason that a checkout cannot follow its branch.
pub(crate) struct Blocker {
    pub worktree: Worktree,
    pub cause: BlockerCause,
}

pub(crate) enum BlockerCause {
    UncommittedFiles(Vec<RepoPath>),
    OperationInProgress,
    /// Its directory is on the other side of a container's mount.
    Hidden,
    /// Git would fail there after it has updated other files.
    ReadOnlyDirectory(RepoPath),
    /// With git's message.
    CheckoutFailed(Error),
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let worktree = &self.worktree.id;
        match &self.cause {
            BlockerCause::UncommittedFiles(paths) => {
                write!(f, "uncommitted or ignored files are in the way in {worktree}: {}", format_files(paths))
            }
            BlockerCause::OperationInProgress => {
                write!(f, "a merge, rebase or cherry-pick is unfinished in {worktree}")
            }
            BlockerCause::Hidden => write!(f, "{worktree} is on that branch, and its directory is not mounted here"),
            BlockerCause::ReadOnlyDirectory(path) => write!(f, "the directory {path} is not writable in {worktree}"),
            BlockerCause::CheckoutFailed(reason) => write!(f, "git cannot update {worktree}: {reason}"),
        }
    }
}

pub(crate) enum UpdateResult {
    Updated,
    /// The branch is no longer at `old`.
    Moved,
    Blocked(Blocker),
}

/// A checkout that can follow the branch.
struct FollowingCheckout {
    worktree: Worktree,
    /// Uncommitted files that already have their new content. Git accepts them only once they are staged.
    files_to_stage: Vec<RepoPath>,
}

impl FollowingCheckout {
    /// Runs git with `files_to_stage` as its input, unless there are none.
    fn run_on_files_to_stage(&self, arguments: &[&str]) -> Result<()> {
        if self.files_to_stage.is_empty() {
            return Ok(());
        }
        let input: Vec<_> = self.files_to_stage.iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
        Git::in_worktree(&self.worktree).args(arguments).input(input).run().map(drop)
    }

    fn to_blocked_result(&self, reason: Error) -> UpdateResult {
        UpdateResult::Blocked(Blocker { worktree: self.worktree.clone(), cause: BlockerCause::CheckoutFailed(reason) })
    }
}

pub(crate) struct BranchUpdate<'a> {
    pub repo: &'a Repo,
    pub branch: &'a [u8],
    pub old: ObjectId,
    pub new: ObjectId,
}

impl BranchUpdate<'_> {
    fn ref_name(&self) -> Vec<u8> {
        [b"refs/heads/", self.branch].concat()
    }

    pub fn find_blocker(&self) -> Result<Option<Blocker>> {
        self.plan_checkouts().map(std::result::Result::err)
    }

    fn plan_checkouts(&self) -> Result<std::result::Result<Vec<FollowingCheckout>, Blocker>> {
        let (repo, mut checkouts) = (self.repo, Vec::new());
        // `Repo::worktrees` is cached, and a worktree may have been added or removed during a check.
        for worktree in repo.find_primary().into_iter().chain(repo.location().list_linked_worktrees()?) {
            let is_hidden = visibility::is_hidden(&worktree);
            if !is_hidden && !worktree.root.join(".git").exists() {
                continue;
            }
            let is_on_branch = repo.read_head(&worktree.id)?.branch.is_some_and(|name| name == self.branch);
            if self.is_rebased_in(&worktree)? || (is_on_branch && worktree.has_operation_in_progress()) {
                return Ok(Err(Blocker { worktree, cause: BlockerCause::OperationInProgress }));
            }
            if is_on_branch && is_hidden {
                return Ok(Err(Blocker { worktree, cause: BlockerCause::Hidden }));
            }
            if is_on_branch {
                let plan = repo.plan_switch(&worktree, self.new)?;
                if !plan.blocking.is_empty() {
                    let cause = BlockerCause::UncommittedFiles(plan.blocking.into_iter().collect());
                    return Ok(Err(Blocker { worktree, cause }));
                }
                if let Some(directory) = self.find_read_only_directory(&worktree)? {
                    return Ok(Err(Blocker { worktree, cause: BlockerCause::ReadOnlyDirectory(directory) }));
                }
                checkouts.push(FollowingCheckout { worktree, files_to_stage: plan.up_to_date });
            }
        }
        Ok(Ok(checkouts))
    }

    fn find_read_only_directory(&self, worktree: &Worktree) -> Result<Option<RepoPath>> {
        let changes = self.repo.diff_trees(Some(self.repo.get_tree_id(self.old)?), self.repo.get_tree_id(self.new)?)?;
        let is_directory = |path: &RepoPath| path.to_absolute(&worktree.root).is_dir();
        let mut parents = changes.iter().filter_map(|(path, _)| path.prefixes().rev().skip(1).find(is_directory));
        Ok(parents.find(|parent| !files::is_writable(&parent.to_absolute(&worktree.root))))
    }

    /// HEAD is detached during a rebase, which sets the branch when it ends or is aborted.
    fn is_rebased_in(&self, worktree: &Worktree) -> Result<bool> {
        for name in ["rebase-merge/head-name", "rebase-apply/head-name"] {
            if files::read_file(&worktree.git_dir.join(name))?.is_some_and(|name| name.trim() == self.ref_name()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `inherited_lock` stays locked until the checkouts are updated, even if this process is killed.
    pub fn apply(&self, reflog_message: &str, inherited_lock: Option<&File>) -> Result<UpdateResult> {
        let describe_failure = || format!("cannot update the branch {}", text::quote_name(self.branch));
        // Writing to a pipe would terminate the children once this process is gone.
        let mut error_log = tempfile::tempfile().context(describe_failure)?;
        let git =
            self.repo.find_worktree_by_branch(self.branch)?.filter(|worktree| worktree.root.join(".git").exists());
        let git = git.map_or_else(|| self.repo.git(), Git::in_worktree).with_pathspec_patterns();
        let git = git.args(REF_LOCK_TIMEOUTS).args(["update-ref", "--create-reflog", "-m", reflog_message, "--stdin"]);
        let mut command = git.into_command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut transaction = spawn_detached(command, &error_log).context(describe_failure)?;
        let result = match self.prepare(&mut transaction).context(describe_failure) {
            Ok(true) => self.commit(&mut transaction, inherited_lock, &mut error_log),
            other => other.map(|_| None),
        };
        // This closes git's input, which aborts a transaction that was not committed.
        let status = transaction.wait().context(describe_failure)?;
        match result? {
            Some(UpdateResult::Updated) if !status.success() => {}
            Some(result) => return Ok(result),
            None if self.repo.find_branch_tip(self.branch)? != Some(self.old) => return Ok(UpdateResult::Moved),
            None => {}
        }
        Err(read_error_log(&mut error_log)?.with_context(describe_failure()))
    }

    /// Returns whether git has locked the ref at `old`.
    fn prepare(&self, transaction: &mut Child) -> std::io::Result<bool> {
        let (Some(input), Some(output)) = (&mut transaction.stdin, &mut transaction.stdout) else { return Ok(false) };
        let values = format!(" {} {}\nprepare\n", self.new, self.old);
        input.write_all(&[b"start\nupdate ", &self.ref_name()[..], values.as_bytes()].concat())?;
        Ok(BufReader::new(output).lines().map_while(std::io::Result::ok).any(|line| line == "prepare: ok"))
    }

    fn commit(
        &self,
        transaction: &mut Child,
        inherited_lock: Option<&File>,
        error_log: &mut File,
    ) -> Result<Option<UpdateResult>> {
        let checkouts = match self.plan_checkouts()? {
            Ok(checkouts) => checkouts,
            Err(blocker) => return Ok(Some(UpdateResult::Blocked(blocker))),
        };
        let (mut staged_count, mut result) = (0, Ok(None));
        for checkout in &checkouts {
            if let Err(error) = checkout.run_on_files_to_stage(&["update-index", "--add", "-z", "--stdin"]) {
                result = Ok(Some(checkout.to_blocked_result(error)));
                break;
            }
            staged_count += 1;
        }
        if staged_count == checkouts.len() {
            result = self.update_checkouts(&checkouts, transaction, inherited_lock, error_log);
        }
        if !matches!(result, Ok(Some(UpdateResult::Updated))) {
            let arguments = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"];
            checkouts[..staged_count].iter().try_for_each(|checkout| checkout.run_on_files_to_stage(&arguments))?;
        }
        result
    }

    fn update_checkouts(
        &self,
        checkouts: &[FollowingCheckout],
        transaction: &mut Child,
        inherited_lock: Option<&File>,
        error_log: &mut File,
    ) -> Result<Option<UpdateResult>> {
        let describe_failure = || "cannot run the shell that updates the checkouts";
        let Some(transaction_input) = transaction.stdin.take() else { return Ok(None) };
        let lock = inherited_lock.map(File::try_clone).transpose().context(describe_failure)?;
        let mut command = Command::new(platform::get_shell_path());
        git::clear_git_environment(&mut command).args(["-c", CHECKOUT_SCRIPT, "sh"]).env("GIT_TERMINAL_PROMPT", "0");
        command.args([self.old, self.new].map(|id| id.to_string())).args(checkouts.iter().map(|it| &it.worktree.root));
        command.stdin(lock.map_or_else(Stdio::null, Stdio::from)).stdout(transaction_input);
        let status = spawn_detached(command, error_log).and_then(|mut shell| shell.wait()).context(describe_failure)?;
        if status.success() {
            return Ok(Some(UpdateResult::Updated));
        }
        let failed_index = status.code().and_then(|code| checkouts.len().checked_sub(code.try_into().ok()?));
        let reason = read_error_log(error_log)?;
        Ok(checkouts.get(failed_index.unwrap_or(0)).map(|checkout| checkout.to_blocked_result(reason)))
    }
}

/// Starts `command` in a process group of its own, so that Ctrl-C does not interrupt it.
fn spawn_detached(mut command: Command, error_log: &File) -> std::io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
    }
    command.stderr(error_log.try_clone()?).spawn()
}

fn read_error_log(error_log: &mut File) -> Result<Error> {
    let mut bytes = Vec::new();
    error_log.rewind().and_then(|()| error_log.read_to_end(&mut bytes)).context(|| "cannot read git's error output")?;
    if bytes.is_empty() {
        return Ok(
            Error::repository("git's error message was not saved").hint("free up disk space if the disk is full")
        );
    }
    Ok(git::parse_error_output(&bytes))
}
