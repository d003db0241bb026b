//! `gatepost land --push`.

use std::time::Duration;

use bstr::BString;
use gatepost_console as console;
use gatepost_core::files::Lock;
use gatepost_core::{Error, Result, paths, text};
use gatepost_gates::context::RepositoryContext;
use gatepost_gates::dispatch::landing::evaluate_trunk_push;
use gatepost_repo::{Repo, Trunk};
use gatepost_verdict::Exit;
use gatepost_verdict::log::Entry;
use serde::Serialize;

use super::report::LOG_SOURCE;
use crate::commands::CommandContext;

#[derive(Serialize)]
pub(super) struct PushReport {
    pub pushed: bool,
    pub message: String,
    #[serde(skip)]
    pub exit: Exit,
}

impl PushReport {
    fn new(exit: Exit, message: String) -> Self {
        Self { pushed: exit == Exit::Clean, message, exit }
    }
}

pub(super) struct TrunkPush<'a> {
    context: RepositoryContext<'a>,
    remote: BString,
    trunk_name: BString,
}

impl<'a> TrunkPush<'a> {
    pub fn new(CommandContext { repo, actor, effective_policy }: &'a CommandContext) -> Result<Self> {
        let remote =
            repo.get_default_remote().ok_or_else(|| Error::usage("--push needs a remote, and there is none"))?;
        let context = RepositoryContext { repo, effective_policy, actor: *actor };
        Ok(Self { context, remote, trunk_name: effective_policy.resolve_trunk(repo)?.name })
    }

    fn repo(&self) -> &Repo {
        self.context.repo
    }

    /// Concurrent fetches and pushes would fail on the locks of the remote-tracking refs.
    fn acquire_lock(&self) -> Result<Lock> {
        Lock::acquire(&self.repo().state().join("landing/push.lock"), Duration::MAX)
    }

    fn load_trunk(&self) -> Result<Trunk> {
        self.repo().find_trunk_by_name(&self.trunk_name)
    }

    /// Fetches, unless `is_dry_run`. Returns a refusal if the push is known to fail, so that nothing lands.
    pub fn prepare(&self, is_dry_run: bool) -> Result<Option<PushReport>> {
        let refuse = |reason| Ok(Some(PushReport::new(Exit::Refused, format!("nothing landed, because {reason}"))));
        if !is_dry_run {
            let _lock = self.acquire_lock()?;
            self.repo().git().args(["fetch", "--quiet", "--"]).arg(paths::from_bytes(&self.remote)).run()?;
        }
        let trunk = self.load_trunk()?;
        let evaluation = evaluate_trunk_push(&self.context, &trunk, &self.remote);
        let log_entry = Entry::from_evaluation(&evaluation, self.context.actor, LOG_SOURCE, self.repo().location());
        log_entry.filter(|_| !is_dry_run).map_or(Ok(()), |entry| entry.append(&self.repo().state()))?;
        if let Some(finding) = evaluation.refusals().next() {
            return refuse(format!("--push is refused: {finding}"));
        }
        evaluation.unknown.into_iter().next().map_or(Ok(()), Err)?;
        if let (Some(local), Some(remote)) = (trunk.local, trunk.remote)
            && self.repo().find_merge_base(local, remote)?.is_none_or(|base| base != local && base != remote)
        {
            let (name, remote) = (text::quote_name(&trunk.name), text::quote_name(&self.remote));
            return refuse(format!("{name} has diverged from its branch on {remote}; run `git pull` on it first"));
        }
        Ok(None)
    }

    /// Pushes trunk. The clone's `pre-push` hook runs.
    pub fn run(&self) -> PushReport {
        self.try_push().unwrap_or_else(|error| PushReport::new(Exit::Unknown, format!("cannot push: {error}")))
    }

    fn try_push(&self) -> Result<PushReport> {
        let (_lock, trunk) = (self.acquire_lock()?, self.load_trunk()?);
        let destination = format!("{} to {}", text::quote_name(&self.trunk_name), text::quote_name(&self.remote));
        if let Some(commit) = trunk.local
            && !self.repo().is_reachable(trunk.remote.as_slice(), commit)?
        {
            let refspec = [format!("{commit}:refs/heads/").as_bytes(), &self.trunk_name].concat();
            let git = self.repo().git().with_pathspec_patterns().args(["push", "--quiet", "--"]);
            let output = git.args([&self.remote[..], &refspec].map(paths::from_bytes)).output()?;
            console::forward_to_stderr(&[output.stdout, output.stderr].concat());
            if !output.status.success() {
                let message = format!("git could not push {destination}; the landed commits stay on the local trunk");
                return Ok(PushReport::new(Exit::Refused, message));
            }
        }
        Ok(PushReport::new(Exit::Clean, format!("pushed {destination}")))
    }
}
