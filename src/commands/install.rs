//! `gatepost install` and `gatepost uninstall`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gatepost_clients::Client;
use gatepost_clients::actor;
use gatepost_console::{self as console, Line, Stream};
use gatepost_core::{Error, Result};
use gatepost_installer::Journal;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Exit};
use strum::VariantNames;

use super::{doctor, install_all, install_summary, open_current_repo, report_problems, run_if_person};

#[derive(clap::Args)]
pub struct Install {
    /// List the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Skip the doctor's self-tests; the best result is then exit 2
    #[arg(long = "skip-attacks")]
    skip_self_tests: bool,
    /// An agent client to register hooks with, instead of the detected ones; may be repeated
    #[arg(long, value_name = "NAME", value_parser = build_client_parser())]
    agent: Vec<Client>,
    /// Register client hooks in your user settings, for all clones; git hooks are still installed per clone
    #[arg(long, conflicts_with = "skip_self_tests")]
    user: bool,
    /// Install this build in every clone that you have installed into, and in your user-level hooks
    #[arg(long, conflicts_with_all = ["skip_self_tests", "agent", "user", "verbose"])]
    all: bool,
    /// With --all, also search this directory for installed clones; may be repeated
    #[arg(long, value_name = "DIRECTORY", requires = "all")]
    search: Vec<PathBuf>,
    /// List each change and each row of the doctor
    #[arg(short, long)]
    verbose: bool,
}

pub(super) fn build_client_parser() -> impl TypedValueParser<Value = Client> {
    let names = Client::VARIANTS.iter().map(|&name| PossibleValue::new(name));
    PossibleValuesParser::new(names.chain(Client::ALIASES.map(|alias| PossibleValue::new(alias).hide(true))))
        .try_map(|name| name.parse::<Client>())
}

#[derive(clap::Args)]
pub struct Uninstall {
    /// List the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Remove what `install --user` wrote, without changing this clone
    #[arg(long)]
    user: bool,
}

impl Install {
    pub fn run(self) -> Result<Exit> {
        if self.all {
            return run_for_all_clones(|| install_all::upgrade_all_clones(&self.search, self.dry_run));
        }
        if self.user {
            return run_user_level(self.dry_run, |journal| gatepost_installer::install_for_user(&self.agent, journal));
        }
        let repo = open_current_repo()?;
        let mut journal = Journal { is_dry_run: self.dry_run, ..Journal::default() };
        let install = gatepost_installer::Install::prepare(&repo, actor::detect_actor(repo.location()), &journal)?;
        let replaces_build = install.replaces_build();
        let run = || {
            let problems = install.run(&self.agent, &mut journal);
            let is_verbose = self.verbose || self.dry_run || problems.is_err();
            if is_verbose {
                print_journal(&journal);
            }
            let exit = report_problems(&problems?);
            if self.dry_run {
                return Ok(exit);
            }
            create_signing_key(&repo);
            let report = doctor::run_diagnostics(repo.location().clone(), self.skip_self_tests)?;
            if is_verbose {
                let rows = report.render_all(Stream::Stdout.get_wrap_width());
                Stream::Stdout.print_lines([Line::default()].into_iter().chain(rows));
            } else {
                install_summary::print_summary(&repo, &journal, &report)?;
            }
            Ok(report.exit_status())
        };
        if replaces_build {
            run_if_person(repo.location(), "replace the installed build with another", run)
        } else {
            run()
        }
    }
}

/// Lets a sandboxed `verify` record results. After an error, the first `verify` tries again and reports it.
fn create_signing_key(repo: &Repo) {
    if EffectivePolicy::load(repo, Actor::Agent).is_ok_and(|loaded| !loaded.policy.checks.is_empty()) {
        let _ = gatepost_evidence::Store::open(repo).and_then(|store| store.create_key());
    }
}

impl Uninstall {
    pub fn run(self) -> Result<Exit> {
        if self.user {
            return run_user_level(self.dry_run, gatepost_installer::uninstall_for_user);
        }
        let repo = open_current_repo()?;
        let uninstall = |journal: &mut Journal| {
            let mut errors = gatepost_installer::uninstall(&repo, journal)?;
            let slots = gatepost_evidence::run::lock_idle_slots(repo.location())?;
            errors.extend(slots.iter().filter_map(|(directory, _lock)| journal.remove_tree(directory).err()));
            Ok(errors)
        };
        run_if_person(repo.location(), "uninstall gatepost", || run_with_journal(self.dry_run, uninstall))
    }
}

fn run_user_level(is_dry_run: bool, change: impl FnOnce(&mut Journal) -> Result<Vec<Error>>) -> Result<Exit> {
    run_for_all_clones(|| run_with_journal(is_dry_run, change))
}

fn run_for_all_clones(command: impl FnOnce() -> Result<Exit>) -> Result<Exit> {
    // Outside a repository there are no session records, so only environment variables identify an agent.
    let empty_location = || Location { common_dir: "".into(), git_dir: "".into(), root: None };
    let location = Location::discover_current().ok().flatten().unwrap_or_else(empty_location);
    run_if_person(&location, "change the hook configuration of all their clones", command)
}

fn run_with_journal(is_dry_run: bool, change: impl FnOnce(&mut Journal) -> Result<Vec<Error>>) -> Result<Exit> {
    let mut journal = Journal { is_dry_run, ..Journal::default() };
    let problems = change(&mut journal);
    print_journal(&journal);
    Ok(report_problems(&problems?))
}

fn print_journal(journal: &Journal) {
    let prefix = if journal.is_dry_run { "would " } else { "" };
    journal.changes.iter().for_each(|change| console::print_stdout(format_args!("{prefix}{change}")));
    if journal.changes.is_empty() {
        console::print_stdout("nothing changed");
    }
    journal.decisions.iter().chain(&journal.remarks).for_each(console::print_stdout);
}
