//! A record store on a remote. Each record is the message of an empty commit, under a ref that is pushed with a lease.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::ByteSlice;
use gatepost_core::files::{self, Lock};
use gatepost_core::{Error, Result, text};
use gatepost_repo::ObjectId;
use gatepost_repo::git::Git;
use gatepost_repo::parse_id;

use super::{RecordStore, is_record_name, write_or_remove};

/// Retries are needed: a concurrent push briefly locks the ref, and a listed ref may be deleted before the fetch.
const MAX_ATTEMPTS: u32 = 4;
const REMOTE_LOCK_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Remote<'a> {
    store: &'a RecordStore<'a>,
    name: &'a str,
    refs: BTreeMap<String, ObjectId>,
    /// Serializes this clone's access to the remote, so that the local files never revert to an older state.
    _lock: Lock,
}

impl<'a> Remote<'a> {
    pub fn connect(store: &'a RecordStore<'a>, name: &'a str) -> Result<Self> {
        if !store.repo.list_remotes().iter().any(|configured| configured == name) {
            return Err(Error::policy(format!(
                "coordination.remote is {}, and this clone has no such remote",
                text::quote_name(name)
            )));
        }
        let _lock = Lock::acquire(&store.repo.state().join("mutex/remote"), REMOTE_LOCK_TIMEOUT)?;
        let mut remote = Self { store, name, refs: BTreeMap::new(), _lock };
        remote.refresh().map(|()| remote)
    }

    fn git(&self, args: &[&str]) -> Git {
        self.store.repo.git().with_pathspec_patterns().args(args)
    }

    fn ref_prefix(&self) -> String {
        format!("refs/gatepost/{}/", self.store.namespace)
    }

    fn add_unreachable_context(&self, error: Error) -> Error {
        error.with_context(format_args!("cannot read from the remote {}", text::quote_name(self.name)))
    }

    fn list_refs(&mut self) -> Result<()> {
        let prefix = self.ref_prefix();
        let listing = self.git(&["ls-remote", "--refs", "--", self.name, &format!("{prefix}*")]).run();
        let listing = listing.map_err(|error| self.add_unreachable_context(error))?;
        let refs = listing.lines().filter_map(|line| {
            let (id, name) = line.to_str().ok()?.split_once('\t')?;
            let name = name.strip_prefix(&prefix).filter(|name| is_record_name(name))?;
            Some(parse_id(id.as_bytes()).map(|id| (name.to_owned(), id)))
        });
        self.refs = refs.collect::<Result<_>>()?;
        Ok(())
    }

    fn fetch_missing_objects(&self) -> Result<()> {
        let missing = self.refs.iter().filter(|(_, id)| !self.store.repo.has_object(**id));
        let refspecs: String = missing.map(|(name, _)| format!("{}{name}\n", self.ref_prefix())).collect();
        if refspecs.is_empty() {
            return Ok(());
        }
        let quiet_options =
            ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        let command =
            self.git(&["fetch", "--refmap=", "--no-prune", "--stdin"]).args(quiet_options).args(["--", self.name]);
        command.input(refspecs).run().map(drop).map_err(|error| self.add_unreachable_context(error))
    }

    fn update_local_files(&self) -> Result<()> {
        for (name, &id) in &self.refs {
            let (file, record) = (self.store.record_path(name), self.store.repo.read_commit_message(id)?);
            if files::read_file(&file)?.as_ref() != Some(&record) {
                files::replace_file(&file, &record)?;
            }
        }
        let mut deleted = self.store.list_names()?.into_iter().filter(|name| !self.refs.contains_key(name));
        deleted.try_for_each(|name| files::remove_file(&self.store.record_path(&name)))
    }

    fn refresh(&mut self) -> Result<()> {
        let mut result = Ok(());
        for _ in 0..MAX_ATTEMPTS {
            self.list_refs()?;
            result = self.fetch_missing_objects().and_then(|()| self.update_local_files());
            if result.is_ok() {
                break;
            }
        }
        result
    }

    fn create_record_commit(&self, record: &[u8]) -> Result<ObjectId> {
        let tree = parse_id(self.git(&["mktree"]).run()?.trim())?.to_string();
        let command = ["GIT_AUTHOR", "GIT_COMMITTER"].iter().fold(
            self.git(&["commit-tree", "--no-gpg-sign", &tree]),
            |command, role| {
                command
                    .env(&format!("{role}_NAME"), "gatepost")
                    .env(&format!("{role}_EMAIL"), "gatepost@gatepost.invalid")
            },
        );
        parse_id(command.input(record).run()?.trim())
    }

    /// Different fetch and push URLs usually reach one repository, but the push URL may be a fork that no clone reads.
    fn has_separate_push_url(&self) -> Result<bool> {
        let get_url = |options: &[&str]| self.git(&["remote", "get-url"]).args(options).args(["--", self.name]).run();
        Ok(get_url(&[])? != get_url(&["--push"])?)
    }

    /// Updates the ref if the remote still has the value that was last listed.
    pub fn compare_and_swap(&mut self, name: &str, record: Option<&[u8]>) -> Result<bool> {
        let (old, new) =
            (self.refs.get(name).copied(), record.map(|record| self.create_record_commit(record)).transpose()?);
        let (target, [from, to]) =
            (self.ref_prefix() + name, [old, new].map(|id| id.map(|id| id.to_string()).unwrap_or_default()));
        let mut attempt_count = 0;
        loop {
            // The commit has no files, so the repository's pre-push hook is skipped.
            let command = self.git(&[
                "push",
                "--quiet",
                "--no-verify",
                "--no-follow-tags",
                "--no-signed",
                "--recurse-submodules=no",
            ]);
            let lease = format!("--force-with-lease={target}:{from}");
            let Err(push_error) = command.args([&lease, "--", self.name, &format!("{to}:{target}")]).run() else {
                if self.has_separate_push_url()? && self.list_refs().map(|()| self.refs.get(name).copied() == old)? {
                    let cause = format!(
                        "the remote {} pushes to one repository and fetches from another",
                        text::quote_name(self.name)
                    );
                    return Err(
                        Error::policy(cause).hint("let coordination.remote name a remote that is one repository")
                    );
                }
                self.refs.remove(name);
                self.refs.extend(new.map(|id| (name.to_owned(), id)));
                return write_or_remove(&self.store.record_path(name), record).map(|()| true);
            };
            self.refresh()?;
            let current = self.refs.get(name).copied();
            if current != old {
                // The push may have succeeded before the connection failed.
                return Ok(current == new);
            }
            attempt_count += 1;
            if attempt_count == MAX_ATTEMPTS {
                return Err(push_error
                    .with_context(format_args!("the remote {} rejected {target}", text::quote_name(self.name))));
            }
            std::thread::sleep(Duration::from_millis(20) * attempt_count);
        }
    }
}
