//! `gatepost explain`.

use std::time::Instant;

use gatepost_clients::Dialect;
use gatepost_console::{self as console, Line, Stream};
use gatepost_coord::holds::Holds;
use gatepost_core::{Error, Result, env, text};
use gatepost_gates::context::GateContext;
use gatepost_gates::discard;
use gatepost_gates::dispatch::agent::{ToolOperation, evaluate_operation};
use gatepost_hooks::agent;
use gatepost_hooks::skipped_discard::has_skipped_discard;
use gatepost_policy::{EffectivePolicy, Mode};
use gatepost_shell::{Effect, WriteMode};
use gatepost_verdict::{Actor, Evaluation, Exit, Gate, Severity, Verdict};
use serde::Serialize;

use super::{hold, open_current_repo};

#[derive(clap::Args)]
pub struct Explain {
    /// Evaluate the command for this session, instead of the current or a new one
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Parse the command as PowerShell instead of bash
    #[arg(long)]
    powershell: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// One argument is parsed as a command line; several are used as a program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[derive(Serialize)]
struct Explanation {
    effects: Vec<String>,
    /// The content that would be destroyed, and that the checkpoint saves first.
    saves: Vec<String>,
    verdict: Verdict,
    #[serde(flatten)]
    evaluation: Evaluation,
}

impl Explain {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let session = match &self.session {
            Some(id) => hold::find_session(&Holds::new(&repo), id)?.session.clone(),
            None => agent::resolve_current_session(repo.location())?,
        };
        let command = match &self.command[..] {
            [line] => line.clone(),
            words if self.powershell => {
                words.iter().fold("&".to_owned(), |line, word| format!("{line} {}", quote_powershell_word(word)))
            }
            words => words.iter().map(text::quote_shell_word).collect::<Vec<_>>().join(" "),
        };
        let dialect = if self.powershell { Dialect::PowerShell } else { Dialect::Bash };
        let cwd = env::current_dir()?;
        let analysis = agent::analyze_command(dialect, &command, &cwd);
        let effective_policy = EffectivePolicy::load_valid_parts(&repo, Actor::Agent);
        let mut context =
            GateContext::new(&repo, &effective_policy, &session, Instant::now() + agent::EVALUATION_TIMEOUT);
        context.is_dry_run = true;
        let mut outcome = evaluate_operation(&context, ToolOperation::Shell(&analysis));
        outcome
            .evaluation
            .unknown
            .extend(analysis.unchecked.iter().map(Error::new).chain(effective_policy.list_errors()));
        let is_unevaluated = (outcome.is_incomplete && analysis.effects.iter().any(discard::may_discard))
            || has_skipped_discard(dialect, &command, &cwd, &analysis);
        if is_unevaluated && effective_policy.policy.get_mode(Gate::Discard) == Mode::Deny {
            outcome.evaluation.findings.push(discard::build_unevaluated_finding(Severity::Ask));
        }
        let reads = analysis.reads.iter().map(|read| format!("read {}", text::format_path(&read.path)));
        let explanation = Explanation {
            effects: analysis.effects.iter().map(describe_effect).chain(reads).collect(),
            saves: outcome.losses.iter().filter(|loss| loss.has_known_work()).map(discard::describe_loss).collect(),
            verdict: outcome.evaluation.verdict(),
            evaluation: outcome.evaluation,
        };
        if self.json {
            console::print_json(&explanation)?;
        } else {
            explanation.effects.iter().for_each(|effect| console::print_stdout(format_args!("effect: {effect}")));
            explanation.saves.iter().for_each(|saved| console::print_stdout(format_args!("saved first: {saved}")));
            let is_empty = explanation.effects.is_empty() && explanation.evaluation.findings.is_empty();
            if is_empty {
                console::print_stdout("no effect that gatepost can see");
            }
            let Explanation { evaluation, verdict, .. } = &explanation;
            Stream::Stdout.print_lines(evaluation.findings.iter().map(Line::from_finding));
            // Each finding is one line of the evaluation's text.
            evaluation.to_string().lines().skip(evaluation.findings.len()).for_each(console::print_stdout);
            console::print_stdout(format_args!("verdict: {verdict}"));
        }
        Ok(explanation.verdict.into())
    }
}

/// Leaves parameter names unquoted, because PowerShell would treat a quoted one as a value.
fn quote_powershell_word(word: &str) -> String {
    let is_parameter = word.strip_prefix('-').is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic()));
    if is_parameter { word.to_owned() } else { format!("'{}'", word.replace('\'', "''")) }
}

fn describe_effect(effect: &Effect) -> String {
    match effect {
        Effect::Write { path, mode } => {
            let verb = match mode {
                WriteMode::Replace(_) => "write",
                WriteMode::Append(_) => "append to",
                WriteMode::Edit => "edit",
                WriteMode::Touch => "touch",
                WriteMode::Chmod { .. } => "change the mode of",
            };
            format!("{verb} {}", text::format_path(path))
        }
        Effect::Remove { path, recursive, is_move } => {
            format!(
                "{} {}{}",
                if *is_move { "move" } else { "remove" },
                text::format_path(path),
                if *recursive { " and all in it" } else { "" }
            )
        }
        Effect::Git(call) => {
            let directory = call
                .paths
                .as_ref()
                .map_or("an unknown directory".to_owned(), |directory| text::format_path(&directory.cwd));
            format!(
                "git, in {directory}: {}{}",
                call.action.name(),
                if call.skips_hooks { ", skipping hooks" } else { "" }
            )
        }
        Effect::Signal(call) => format!("signal pid {}", text::format_truncated_list(&call.pids, 20)),
        Effect::PullRequestMerge => "merge a pull request".to_owned(),
        Effect::Publish(publication) => format!("publish text with {}", publication.command),
        Effect::Gatepost { args } => format!("gatepost {}", text::escape_and_truncate(args.join(" "), 100)),
    }
}
