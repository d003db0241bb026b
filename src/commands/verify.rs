//! `gatepost verify`.

use std::ffi::OsString;

use gatepost_clients::{actor, sandbox};
use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_evidence::run::{ReusePolicy, RunObserver, Runner, Verification, find_cache_root};
use gatepost_evidence::{CheckDefinition, Content, EvidenceStatus, Outcome, Store};
use gatepost_policy::{EffectivePolicy, Policy};
use gatepost_repo::Repo;
use gatepost_verdict::{Actor, Exit};
use serde_json::{Value, json};

use super::verify_merged::VerifyMerged;
use super::{combine_exits, open_current_repo, report_problems};

/// Selects the content. The default is the worktree's.
#[derive(clap::Args)]
pub(super) struct ContentSelector {
    /// Exactly what is staged, instead of the worktree
    #[arg(long, conflicts_with = "rev")]
    staged: bool,
    /// Exactly this commit or tree, instead of the worktree
    #[arg(long, value_name = "REV")]
    rev: Option<OsString>,
}

impl ContentSelector {
    pub fn load_content(&self, repo: &Repo, policy: &Policy) -> Result<Content> {
        match &self.rev {
            Some(spec) => Content::from_revision(repo, spec.as_encoded_bytes()),
            None if self.staged => Content::from_index(repo),
            None => Content::from_worktree(repo, policy),
        }
    }
}

/// Returns the checks in `names` without duplicates, or all checks if `names` is empty.
pub(super) fn select_checks<'a>(
    effective_policy: &'a EffectivePolicy,
    actor: Actor,
    names: &[String],
) -> Result<Vec<CheckDefinition<'a>>> {
    if effective_policy.policy.checks.is_empty() {
        let hint = match actor {
            Actor::Person => "add one: gatepost config checks.test.run 'COMMAND'",
            Actor::Agent => "an agent follows the policy that is committed on trunk",
        };
        return Err(Error::policy(format!("there are no checks in {}", effective_policy.describe_sources())).hint(hint));
    }
    if names.is_empty() {
        return Ok(CheckDefinition::list_all(&effective_policy.policy).collect());
    }
    let distinct = names.iter().enumerate().filter(|&(index, name)| !names[..index].contains(name));
    distinct.map(|(_, name)| CheckDefinition::find_by_name(&effective_policy.policy, name)).collect()
}

#[derive(clap::Args)]
pub struct Verify {
    /// Checks of the policy; all of them by default
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    content_selector: ContentSelector,
    /// The merge of trunk and these worktrees, or all of them, including their uncommitted work
    #[arg(long, value_name = "WORKTREE", num_args = 0.., conflicts_with_all = ["staged", "rev", "again", "status"])]
    merged: Option<Vec<String>>,
    /// Run even if a pass is recorded
    #[arg(long)]
    again: bool,
    /// Show the recorded results without running anything
    #[arg(long, conflicts_with = "again")]
    status: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let actor = actor::detect_actor(repo.location());
        let effective_policy = EffectivePolicy::load(&repo, actor)?;
        let definitions = select_checks(&effective_policy, actor, &self.names)?;
        let store = Store::open(&repo)?;
        if !self.status {
            let cache_root = self.merged.is_some().then(find_cache_root).transpose()?;
            sandbox::require_writable(store.list_written_directories().into_iter().chain(cache_root))?;
        }
        if let Some(names) = &self.merged {
            let (repo, effective_policy, definitions) = (&repo, &effective_policy, &definitions[..]);
            return VerifyMerged { repo, effective_policy, actor, definitions }.run(names, self.json);
        }
        let mut content = self.content_selector.load_content(&repo, &effective_policy.policy)?;
        let runner = Runner {
            store: &store,
            actor,
            reuse: if self.again { ReusePolicy::Nothing } else { ReusePolicy::Passes },
            observer: RunObserver::CONSOLE,
        };
        let (mut results, mut problems) = (Vec::new(), Vec::new());
        for definition in definitions {
            let verification = if self.status {
                load_recorded(&store, definition, &content)
            } else {
                runner.verify(definition, &mut content)
            };
            results.extend(verification.map_err(|error| problems.push(error.with_context(definition.name))));
        }
        // A later check, such as a generator, may have changed what an earlier one covers.
        for verification in results.iter_mut().filter(|verification| {
            verification.subject.tree != content.tree && get_exit_status(verification) == Exit::Clean
        }) {
            let current = load_recorded(&store, verification.subject.definition, &content)?;
            if current.subject.hash != verification.subject.hash {
                *verification = current;
            }
        }
        if self.json {
            console::print_json(
                &json!({ "checks": Vec::from_iter(results.iter().map(to_json)), "unknown": problems }),
            )?;
        } else {
            results
                .iter()
                .flat_map(|verification| self.format_result(&store, verification))
                .for_each(console::print_stdout);
        }
        Ok(combine_exits(results.iter().map(get_exit_status).chain([report_problems(&problems)])))
    }

    fn format_result(&self, store: &Store, Verification { subject, history, has_run }: &Verification) -> Vec<String> {
        let (name, status) = (subject.definition.name, history.compute_status());
        let headline = match (status, history.runs.last().filter(|_| *has_run), history.last_verdict()) {
            (EvidenceStatus::Flaky, ..) => {
                "flaky: it has both failed and passed on this content, which is no pass".to_owned()
            }
            (_, Some(own_run), _) => own_run.to_string(),
            (_, None, Some(previous_run)) => format!("reused, since the content is unchanged: {previous_run}"),
            (_, None, None) => "no result for this content".to_owned(),
        };
        let runs = history.runs.iter().enumerate().filter(|_| self.status || status == EvidenceStatus::Flaky);
        let notes = [
            store
                .diff_from_last_pass(subject)
                .filter(|_| status == EvidenceStatus::Missing && !has_run)
                .map(|drift| drift.to_string()),
            history.effective_waiver(subject.definition.check).map(ToString::to_string),
            history.describe_ignored_record(),
            subject.hash.covers_no_files().then(|| "its paths cover no file".to_owned()),
        ];
        let details = runs.map(|(index, run)| format!("run {}: {run}", index + 1)).chain(notes.into_iter().flatten());
        [format!("{name}: {headline}")].into_iter().chain(details.map(|detail| format!("  {detail}"))).collect()
    }
}

fn load_recorded<'p>(store: &Store, definition: CheckDefinition<'p>, content: &Content) -> Result<Verification<'p>> {
    let subject = store.build_subject(definition, content)?;
    Ok(Verification { history: store.load_history(&subject)?, subject, has_run: false })
}

fn get_exit_status(Verification { history, has_run, .. }: &Verification) -> Exit {
    match (history.runs.last().filter(|_| *has_run).map(|run| run.outcome), history.compute_status()) {
        (Some(Outcome::ChangedContent), _) | (_, EvidenceStatus::Failed | EvidenceStatus::Flaky) => Exit::Refused,
        (Some(Outcome::CouldNotRun | Outcome::TimedOut), _) => Exit::Unknown,
        (_, EvidenceStatus::Passed) => Exit::Clean,
        (_, EvidenceStatus::Missing) => Exit::Refused,
    }
}

fn to_json(Verification { subject, history, has_run }: &Verification) -> Value {
    json!({
        "name": subject.definition.name,
        "command": subject.definition.check.run,
        "content": subject.hash,
        "standing": history.compute_status(),
        "ran": has_run,
        "runs": history.runs,
        "waiver": history.effective_waiver(subject.definition.check),
    })
}
