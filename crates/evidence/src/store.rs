//! The check results of one clone, under `evidence/` in its state directory.

use std::cell::OnceCell;
use std::fmt;
use std::path::PathBuf;

use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Error, Result, env, text};
use gatepost_policy::CheckName;
use gatepost_repo::{Repo, parse_id};
use serde::{Deserialize, Serialize};

use crate::signing::{ReadResult, SigningKey, get_key_path};
use crate::subject::ContentHash;
use crate::{CheckDefinition, Content, History, Run, Subject, Waiver};

/// The record of one subject.
#[derive(Serialize, Deserialize)]
struct Results {
    check: CheckName,
    command: String,
    content: ContentHash,
    runs: Vec<Run>,
    waiver: Option<Waiver>,
}

/// A check's last pass. It caches the content hash and is the base for listing later changes.
#[derive(Serialize, Deserialize)]
struct LastPass {
    tree: String,
    coverage: String,
    content: ContentHash,
    command: String,
}

/// How a subject differs from its check's last pass.
#[derive(Debug)]
pub struct ChangesSincePass {
    is_command_changed: bool,
    is_coverage_changed: bool,
    /// `None` if git has pruned the tree of that pass.
    paths: Option<Vec<RepoPath>>,
}

impl fmt::Display for ChangesSincePass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = self.paths.as_deref().map_or_else(
            || "files that can no longer be listed".to_owned(),
            |paths| text::format_truncated_list(paths, 5),
        );
        let parts = [
            (self.is_command_changed, "its command"),
            (self.is_coverage_changed, "its paths"),
            (!paths.is_empty(), &paths),
        ];
        let parts: Vec<_> = parts.into_iter().filter_map(|(differs, part)| differs.then_some(part)).collect();
        write!(f, "changed since its last pass: {}", parts.join(", "))
    }
}

pub struct Store<'a> {
    pub(crate) repo: &'a Repo,
    home: PathBuf,
    directory: PathBuf,
    /// Empty until this user writes a first record.
    key: OnceCell<SigningKey>,
}

impl<'a> Store<'a> {
    pub fn open(repo: &'a Repo) -> Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute());
        Self::open_for_user(
            repo,
            home.ok_or_else(|| {
                Error::usage("cannot determine the home directory for the signing key").hint("set HOME")
            })?,
        )
    }

    pub fn open_for_user(repo: &'a Repo, home: PathBuf) -> Result<Self> {
        let key = SigningKey::load(&home, &repo.location().common_dir)?.map_or_else(OnceCell::new, OnceCell::from);
        Ok(Self { repo, home, directory: repo.state().join("evidence"), key })
    }

    /// Creates the user's key now, because a sandboxed command may read it but not create it.
    pub fn create_key(&self) -> Result<()> {
        self.get_or_create_key().map(drop)
    }

    /// The directories in which recording a result writes.
    pub fn list_written_directories(&self) -> Vec<PathBuf> {
        let key_directory = get_key_path(&self.home).parent().filter(|_| self.key.get().is_none()).map(Into::into);
        key_directory.into_iter().chain([self.repo.state().path().to_owned()]).collect()
    }

    fn get_or_create_key(&self) -> Result<&SigningKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let key = SigningKey::load_or_create(&self.home, &self.repo.location().common_dir)?;
        Ok(self.key.get_or_init(|| key))
    }

    pub fn build_subject<'p>(&self, definition: CheckDefinition<'p>, content: &Content) -> Result<Subject<'p>> {
        content.require_committed_submodules(|path| definition.covers(path))?;
        let tree = content.tree;
        let has_same_content = |last: &LastPass| {
            let differences = || definition.diff_covered_paths(self.repo, parse_id(last.tree.as_bytes())?, tree);
            last.coverage == definition.compute_coverage_hash() && differences().is_ok_and(|paths| paths.is_empty())
        };
        let cached = (!definition.covers_everything())
            .then(|| self.load_last_pass(definition))
            .flatten()
            .filter(has_same_content);
        let hash = cached.map_or_else(|| definition.compute_content_hash(self.repo, tree), |last| Ok(last.content))?;
        Ok(Subject { definition, hash, tree })
    }

    pub fn load_history(&self, subject: &Subject) -> Result<History> {
        let record = self.key.get().map(|key| key.read_record(&self.directory, &subject.record_key())).transpose()?;
        Ok(match record.unwrap_or(ReadResult::Absent) {
            ReadResult::Valid(Results { runs, waiver, .. }) => History { runs, waiver, has_invalid_signature: false },
            ReadResult::InvalidSignature => History { has_invalid_signature: true, ..History::default() },
            ReadResult::Absent => History::default(),
        })
    }

    pub fn add_run(&self, subject: &Subject, run: Run) -> Result<History> {
        self.update_history(subject, |history| history.runs.push(run))
    }

    pub fn add_waiver(&self, subject: &Subject, reason: &str) -> Result<History> {
        self.update_history(subject, |history| {
            history.waiver = Some(Waiver { time: Timestamp::now(), reason: reason.to_owned() })
        })
    }

    fn update_history(&self, subject: &Subject, update: impl FnOnce(&mut History)) -> Result<History> {
        let (key, _lock) = (self.get_or_create_key()?, self.repo.state().acquire_lock("evidence")?);
        let mut history = self.load_history(subject)?;
        update(&mut history);
        let results = Results {
            check: subject.definition.name.clone(),
            command: subject.definition.check.run.clone(),
            content: subject.hash.clone(),
            runs: history.runs.clone(),
            waiver: history.waiver.clone(),
        };
        key.write_record(&self.directory, &subject.record_key(), &results).map(|()| history)
    }

    /// The file whose OS lock is held while `subject` runs.
    pub(crate) fn get_lock_path(&self, subject: &Subject) -> Result<PathBuf> {
        Ok(self
            .get_or_create_key()?
            .record_path(&self.directory.join("running"), &subject.record_key())
            .with_extension("lock"))
    }

    /// The record names for the last pass in this worktree and in any worktree.
    fn last_pass_names(&self, definition: CheckDefinition) -> [String; 2] {
        let worktree_hash = text::compute_short_hash(self.repo.location().worktree_id().as_bytes());
        [format!("last {} {worktree_hash}", definition.name), format!("last {}", definition.name)]
    }

    fn load_last_pass(&self, definition: CheckDefinition) -> Option<LastPass> {
        let (key, directory) = (self.key.get()?, self.directory.join("last"));
        self.last_pass_names(definition).iter().find_map(|name| match key.read_record(&directory, name) {
            Ok(ReadResult::Valid(last)) => Some(last),
            _ => None,
        })
    }

    pub(crate) fn record_pass(&self, subject: &Subject) -> Result<()> {
        let (key, definition) = (self.get_or_create_key()?, subject.definition);
        let last = LastPass {
            tree: subject.tree.to_string(),
            coverage: definition.compute_coverage_hash(),
            content: subject.hash.clone(),
            command: definition.compute_command_hash(),
        };
        self.last_pass_names(definition)
            .iter()
            .try_for_each(|name| key.write_record(&self.directory.join("last"), name, &last))
    }

    /// Returns `None` if the check never passed, or last passed with the same command and content.
    pub fn diff_from_last_pass(&self, subject: &Subject) -> Option<ChangesSincePass> {
        let (definition, last) = (subject.definition, self.load_last_pass(subject.definition)?);
        let paths =
            parse_id(last.tree.as_bytes()).and_then(|old| definition.diff_covered_paths(self.repo, old, subject.tree));
        let (command, coverage) =
            (last.command != definition.compute_command_hash(), last.coverage != definition.compute_coverage_hash());
        (command || last.content != subject.hash).then(|| ChangesSincePass {
            is_command_changed: command,
            is_coverage_changed: coverage,
            paths: paths.ok(),
        })
    }
}
