//! `gatepost waive`.

use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_evidence::Store;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit, Gate};

use super::verify::{ContentSelector, select_checks};
use super::{open_current_repo, run_if_person};

#[derive(clap::Args)]
pub struct Waive {
    /// Checks of the policy
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    content_selector: ContentSelector,
    /// Why this content does not need a passing run
    #[arg(long)]
    reason: String,
}

impl Waive {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        run_if_person(repo.location(), "waive a check", || self.record_waivers(&repo))
    }

    fn record_waivers(&self, repo: &Repo) -> Result<Exit> {
        let reason = gatepost_gates::leak::redact_text(self.reason.trim());
        if reason.is_empty() {
            return Err(Error::usage("the reason is empty"));
        }
        let effective_policy = EffectivePolicy::load(repo, Actor::Person)?;
        let definitions = select_checks(&effective_policy, Actor::Person, &self.names)?;
        if let Some(unwaivable) = definitions.iter().find(|definition| !definition.check.waivable) {
            console::print_stderr(format_args!("gatepost: the policy says that {} is not waivable", unwaivable.name));
            return Ok(Exit::Refused);
        }
        let (store, content) =
            (Store::open(repo)?, self.content_selector.load_content(repo, &effective_policy.policy)?);
        for definition in definitions {
            let subject = store.build_subject(definition, &content)?;
            // Log first, so that every waiver has a log entry.
            let entry = Entry::new(Event::Waived, Actor::Person, "waive", repo.location());
            let rules = [format!("{} {}", Gate::Evidence, definition.name)].into();
            Entry { rules, ..entry.with_reason(&reason).with_id(&subject.hash) }.append(&repo.state())?;
            store.add_waiver(&subject, &reason)?;
            console::print_stdout(format_args!("{}: waived for content {} alone", definition.name, subject.hash));
        }
        Ok(Exit::Clean)
    }
}
