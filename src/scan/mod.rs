//! Manual runs of the content gates: `gatepost check` and the scan binaries, which share input and output handling.

mod annotations;
mod fix;
mod inputs;
mod output;
mod sarif;

use std::process::ExitCode;

use clap::Parser;
use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_gates::content::{ScanTarget, ScanTrigger};
use gatepost_gates::context::RepositoryContext;
use gatepost_gates::dispatch;
use gatepost_gates::dispatch::content::{ContentScan, is_gate_active, list_content_gates};
use gatepost_policy::{AsciiLevel, AsciiPolicy, EffectivePolicy};
use gatepost_repo::location::Location;
use gatepost_repo::{ExcludedHistory, ObjectId, Repo};
use gatepost_verdict::{Actor, Exit, Gate};
use inputs::{Inputs, Selection};
use output::Format;

use crate::EXIT_CODES;
use crate::color::ColorOption;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl Check {
    pub(crate) fn run(self) -> Result<Exit> {
        let context = ScanContext::load()?;
        if !list_content_gates().iter().any(|&gate| is_gate_active(&context.effective_policy.policy, gate)) {
            return Err(Error::policy("the policy switches every content gate off, so there is nothing to check"));
        }
        context.run(&self, &context.select(&self)?, &list_content_gates())
    }
}

/// The current repository, if any, and its effective policy.
struct ScanContext {
    repo: Option<Repo>,
    effective_policy: EffectivePolicy,
    actor: Actor,
}

impl ScanContext {
    fn load() -> Result<Self> {
        let repo = Location::discover_current()?.map(Repo::open).transpose()?;
        let actor = repo.as_ref().map_or(Actor::Person, |repo| actor::detect_actor(repo.location()));
        let effective_policy =
            repo.as_ref().map(|repo| EffectivePolicy::load(repo, actor)).transpose()?.unwrap_or_default();
        if let Some(warning) = effective_policy.find_ignored_keys_warning() {
            console::print_stderr(format_args!("gatepost: {warning}"));
        }
        Ok(Self { repo, effective_policy, actor })
    }

    /// An explicitly requested scan runs even if the policy lowers its gate.
    fn load_for_single_gate() -> Result<Self> {
        let mut context = Self::load()?;
        context.effective_policy.policy.gates.clear();
        Ok(context)
    }

    fn select(&self, check: &Check) -> Result<Selection> {
        check.inputs.select(self.repo.as_ref(), &self.effective_policy)
    }

    fn run(&self, check: &Check, selection: &Selection, gates: &[Gate]) -> Result<Exit> {
        let repo = self.repo.as_ref();
        let trigger =
            if matches!(selection, Selection::Staged { .. }) { ScanTrigger::Commit } else { ScanTrigger::Review };
        let mut scan = ContentScan::new(repo, &self.effective_policy, self.actor, trigger, gates)?;
        scan.is_strict |= gates == [Gate::Placeholder];
        self.effective_policy
            .note
            .iter()
            .chain(scan.notes())
            .for_each(|note| console::print_stderr(format_args!("gatepost: {note}")));
        let scan_history = |scan: &mut ContentScan, tips: &[ObjectId], excluded_history: ExcludedHistory| {
            let repo = inputs::require_repo(repo)?;
            scan.scan_outgoing(repo, tips, &repo.list_commits(tips, excluded_history)?)
        };
        let mut report = match selection {
            Selection::Staged { parents } => scan.run(repo, ScanTarget::Staged { parents })?,
            Selection::Range { from, to } => scan_history(&mut scan, &[*to], ExcludedHistory::Only(&[*from]))?,
            Selection::Received { tips } => scan_history(&mut scan, tips, ExcludedHistory::AllRefs)?,
            Selection::Head(commit) => {
                scan.run_on_all_files(repo, ScanTarget::Commit { commit: *commit, parents: &[] })?
            }
            Selection::Files { files, is_all_tracked: true, .. } => {
                scan.run_on_all_files(repo, ScanTarget::Files(files))?
            }
            Selection::Files { files, .. } => scan.run(repo, ScanTarget::Files(files))?,
        };
        if let Some(repo) = repo.filter(|_| gates == list_content_gates()) {
            let context = RepositoryContext { repo, effective_policy: &self.effective_policy, actor: self.actor };
            report.evaluation.extend(match selection {
                // A scope restricts commits in a worktree, and is not a property of the content.
                Selection::Staged { parents } => dispatch::commit::evaluate_staged(&context, parents, &[Gate::Scope]),
                Selection::Range { from, to } => dispatch::commit::evaluate_range(&context, *from, *to),
                _ => Default::default(),
            });
        }
        output::print_report(report, if check.json { Format::Json } else { check.format }, selection, self.actor)
    }
}

/// Find characters that hide, mislead or break a tool.
#[derive(Parser)]
#[command(name = "gatepost-ascii", version, after_help = EXIT_CODES)]
pub(crate) struct Ascii {
    #[command(flatten)]
    check: Check,
    #[command(flatten)]
    color: ColorOption,
    /// hazards, lookalikes or strict [default: the policy's, else strict]
    #[arg(long, value_parser = |word: &str| word.parse::<AsciiLevel>().map_err(|_| "expected hazards, lookalikes or strict"))]
    level: Option<AsciiLevel>,
    /// Rewrite typographic characters in prose and comments, in the files on disk; then report the rest
    #[arg(long, conflicts_with_all = ["staged", "range", "pre_receive"])]
    fix: bool,
    /// Fix only these lines of a git blob, wherever the file has them now, and report nothing. A refusal prints the value
    #[arg(long, value_name = "BLOB:N,N-M", requires_all = ["fix", "paths"])]
    lines: Option<fix::BlobLines>,
}

pub fn ascii_main() -> ExitCode {
    console::run_main(|| {
        let (args, mut context) = (Ascii::parse(), ScanContext::load_for_single_gate()?);
        args.color.apply_choice();
        context.effective_policy.detected_defaults.ascii_level = AsciiLevel::Strict;
        if args.level.is_some() {
            context.effective_policy.policy.ascii = AsciiPolicy { level: args.level, ..AsciiPolicy::default() };
        }
        let mut selection = context.select(&args.check)?;
        if let (true, Selection::Files { files, problems, .. }) = (args.fix, &mut selection) {
            problems.extend(fix::fix_files(&context, files, args.lines.as_ref())?);
            if args.lines.is_some() {
                return problems.pop().map_or(Ok(Exit::Clean), Err);
            }
        }
        context.run(&args.check, &selection, &[Gate::Ascii])
    })
}

/// Find temporary markers, notes of omission, untracked markers and unfilled fields.
#[derive(Parser)]
#[command(name = "gatepost-placeholders", version, after_help = EXIT_CODES)]
pub(crate) struct Placeholders {
    #[command(flatten)]
    check: Check,
    #[command(flatten)]
    color: ColorOption,
}

pub fn placeholders_main() -> ExitCode {
    let Placeholders { check, color } = Placeholders::parse();
    color.apply_choice();
    console::run_main(|| run_single_gate(&check, Gate::Placeholder))
}

/// Find credentials, private keys, your home path and your private words.
#[derive(Parser)]
#[command(name = "gatepost-leaks", version, after_help = EXIT_CODES)]
pub(crate) struct Leaks {
    #[command(flatten)]
    check: Check,
    #[command(flatten)]
    color: ColorOption,
}

pub fn leaks_main() -> ExitCode {
    let Leaks { check, color } = Leaks::parse();
    color.apply_choice();
    console::run_main(|| run_single_gate(&check, Gate::Leak))
}

fn run_single_gate(check: &Check, gate: Gate) -> Result<Exit> {
    let context = ScanContext::load_for_single_gate()?;
    context.run(check, &context.select(check)?, &[gate])
}
