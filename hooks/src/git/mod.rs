//! Git's hooks. They fail closed: exit code 2, the cause, and how a person can override.

mod commit;
mod message;
mod push;

use std::ffi::OsString;
use std::process::ExitCode;

use gatepost_clients::actor;
use gatepost_console::{self as console, Line, Stream, Style};
use gatepost_coord::consent::RefusalId;
use gatepost_core::{Error, Result, env};
use gatepost_gates::content::Report;
use gatepost_hook_config::git::Hook;
use gatepost_policy::{self as policy, EffectivePolicy};
use gatepost_repo::location::Location;
use gatepost_repo::{Repo, Status};
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Evaluation, Exit, Verdict};
pub use push::read_received_tips;

/// The body of `gatepost-pre-commit`.
pub fn commit_main() -> ExitCode {
    run_hook_main(&[Hook::PreCommit, Hook::PrepareCommitMsg, Hook::CommitMsg], commit::run_commit_hook)
}

/// The body of `gatepost-push-guard`.
pub fn push_main() -> ExitCode {
    run_hook_main(&[Hook::PrePush], push::run_push_hook)
}

/// One call of a hook by git.
#[derive(Clone)]
struct GitHookCall {
    hook: Hook,
    /// Git's arguments.
    args: Vec<OsString>,
    location: Location,
    actor: Actor,
}

fn run_hook_main(hooks: &[Hook], run: fn(&GitHookCall) -> Exit) -> ExitCode {
    console::run_main(|| {
        let mut args: Vec<_> = std::env::args_os().skip(1).collect();
        let requested_hook =
            args.first().and_then(|name| name.to_str()?.parse().ok()).filter(|hook| hooks.contains(hook));
        if args.first().and_then(|first| first.to_str()).is_some_and(|first| first.starts_with('-')) {
            return Err(Error::new("this program is a git hook and takes no options").hint("see `gatepost --help`"));
        }
        // If symlinked directly into a hooks directory, the program gets no hook name and acts as `hooks[0]`.
        args.drain(..usize::from(requested_hook.is_some()));
        let hook = requested_hook.or(hooks.first().copied()).unwrap_or(Hook::PreCommit);
        if let Some(token) = env::get_string(env::PROBE) {
            // Always fail, or the variable could be used to bypass the gate.
            console::print_stdout(hook.format_probe_response(&token));
            return Ok(Exit::Refused);
        }
        let location = Location::discover_or_fail(None)?;
        let state = location.state();
        if state.get_disabled_time().is_some() {
            return Ok(Exit::Clean);
        }
        if state.is_installed() {
            state.record_hook_call(&hook.to_string());
        }
        Ok(run(&GitHookCall { hook, args, actor: actor::detect_actor(&location), location }))
    })
}

impl GitHookCall {
    fn run_gates(&self, gates: impl FnOnce() -> Result<Report>) -> Report {
        let call = self.clone();
        console::set_panic_handler(move |error| {
            std::process::exit(call.report_and_log(&Evaluation::from(error).into()).code())
        });
        gates().unwrap_or_else(|error| Evaluation::from(error).into())
    }

    /// Returns the policy errors that stop this hook, and prints the others. An invalid key that is already committed
    /// stops nothing, because a newer version of gatepost may define it. One that the person is editing does.
    fn report_policy_errors(&self, repo: &Repo, effective_policy: &EffectivePolicy) -> Evaluation {
        let errors = effective_policy.list_errors();
        if let Some(unmet) = effective_policy.find_ignored_keys_warning() {
            console::print_stderr(format_args!("gatepost: {unmet}"));
        }
        let is_being_edited = || {
            self.actor == Actor::Person
                && self.location.root.is_some()
                && Status::list(repo.git(), &policy::FILE_NAMES.map(str::as_bytes), false)
                    .is_ok_and(|entries| !entries.is_empty())
        };
        if errors.is_empty() || !effective_policy.source_errors.is_empty() || is_being_edited() {
            return Evaluation { unknown: errors, ..Evaluation::default() };
        }
        errors.iter().for_each(|error| console::print_stderr(format_args!("gatepost: {error}")));
        Evaluation::default()
    }

    /// Prints `report`, writes the log entry and returns the exit status for git.
    fn report_and_log(&self, report: &Report) -> Exit {
        let evaluation = &report.evaluation;
        Stream::Stderr.print_lines(report.render_details(self.actor, Stream::Stderr));
        if report.unlisted_count > 0 {
            console::print_stderr(format_args!("gatepost: {}", report.format_summary()));
        }
        let Some(entry) = Entry::from_evaluation(evaluation, self.actor, &self.hook.to_string(), &self.location) else {
            return Exit::Clean;
        };
        let (action, advice) = if self.hook == Hook::PrePush {
            ("push", "Fix the cause, or")
        } else {
            ("commit", "Fix it and stage the fix, or")
        };
        let is_unknown = evaluation.verdict() == Verdict::Unknown;
        let reason = env::get_string(env::OVERRIDE).filter(|reason| !reason.trim().is_empty());
        let refusal_id =
            RefusalId::from_action(format!("{action}\0{}\0{evaluation}", self.location.worktree_id()).as_bytes());
        let entry = if self.actor == Actor::Agent { entry.with_id(&refusal_id) } else { entry };
        let (entry, exit, final_message) = match (self.actor, reason) {
            _ if is_unknown && !self.hook.fails_closed() => {
                (entry, Exit::Clean, format!("the {action} goes ahead unchecked"))
            }
            (Actor::Person, Some(reason)) => (
                Entry { event: Event::Overridden, ..entry.with_reason(&gatepost_gates::leak::redact_text(&reason)) },
                Exit::Clean,
                "overridden, and logged".to_owned(),
            ),
            (Actor::Agent, _) if refusal_id.consume_override(&self.location.state()) => {
                (Entry { event: Event::Overridden, ..entry }, Exit::Clean, "allowed once by a person".to_owned())
            }
            (actor, reason) => {
                let outcome = if is_unknown { "stopped, because it could not be checked" } else { "refused" };
                let override_hint = match (actor, reason) {
                    (Actor::Person, _) => format!("{advice} pass with {}=\"reason\" git {action} ...", env::OVERRIDE),
                    (Actor::Agent, None) => {
                        format!(
                            "{advice} ask the person, who can allow it from another terminal: gatepost allow-once {refusal_id}"
                        )
                    }
                    (Actor::Agent, Some(_)) => format!("{} counts only in a person's command.", env::OVERRIDE),
                };
                (entry, evaluation.verdict().into(), format!("{action} {outcome}. {override_hint}"))
            }
        };
        let style = if exit == Exit::Clean { Style::Warning } else { Style::Error };
        let final_line = Line::new(style, "gatepost: ")
            .with_line(Line::from_message(final_message))
            .highlight(Style::Command, format_args!("{}=\"reason\" git {action} ...", env::OVERRIDE));
        Stream::Stderr.print_lines(final_line.wrap(Stream::Stderr.get_wrap_width(), 2));
        if let Err(error) = entry.append(&self.location.state()) {
            console::print_stderr(format_args!("gatepost: the log was not written: {error}"));
        }
        exit
    }
}
