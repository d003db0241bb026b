//! The `process` gate checks who started each process that an agent's command would signal.
//!
//! It fails open, with a notice. It cannot see what an interpreter or a compiled program signals, or a pid that is
//! known only at run time.

use gatepost_clients::process_owner::{OwnerLookup, ProcessOwner};
use gatepost_coord::process::Process;
use gatepost_core::text;
use gatepost_shell::SignalCall;
use gatepost_verdict::{Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentEvent, GateChecks};
use crate::output::{GateOutput, PendingFinding};
use crate::rule_test::{Call, Policies, ProcessStarter, RuleTest, TestCase};

const MAX_LISTED_PROCESSES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    PeerProcess,
    OthersProcess,
}

impl Rule {
    fn severity(self) -> Severity {
        match self {
            Self::PeerProcess => Severity::Deny,
            Self::OthersProcess => Severity::Ask,
        }
    }
}

pub(crate) struct ProcessGate;

impl GateChecks for ProcessGate {
    fn check_event(&self, context: &GateContext, event: AgentEvent) -> GateOutput {
        let AgentEvent::Signal(call) = event else { return GateOutput::default() };
        GateOutput::collect(|output| {
            check_signal(context, call, output);
            Ok(())
        })
    }

    fn build_rule_tests(&self, _: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().copied().map(build_rule_test).collect()
    }
}

fn check_signal(context: &GateContext, call: &SignalCall, output: &mut GateOutput) {
    let lookup = OwnerLookup::new(context.repo.location(), context.holds.session_list());
    let (hook_pids, mut own_pids) = (list_hook_pids(context), Vec::new());
    let mut pids_by_owner = Vec::<(_, Vec<_>)>::new();
    for &pid in call.pids.iter().filter(|pid| !hook_pids.contains(pid)) {
        match lookup.find_owner(pid).map(|owner| classify_owner(context, owner)) {
            Some(Some(violation)) => match pids_by_owner.iter_mut().find(|(other, _)| *other == violation) {
                Some((_, pids)) => pids.push(pid),
                None => pids_by_owner.push((violation, vec![pid])),
            },
            Some(None) => own_pids.push(pid),
            // The process has exited.
            None => {}
        }
    }
    let (advice, suggested_command) = if own_pids.is_empty() {
        ("none of the command's targets is this session's", "gatepost status".to_owned())
    } else {
        ("signal only this session's processes, by pid", call.command.format_for_pids(&own_pids))
    };
    for ((rule, owner), pids) in pids_by_owner {
        let names: Vec<_> = pids.into_iter().map(describe_process).collect();
        let message =
            format!("would signal {}, {owner}; {advice}", text::format_truncated_list(&names, MAX_LISTED_PROCESSES));
        let finding = PendingFinding::for_command(RuleId::new(Gate::Process, rule), call.program, message);
        output.add_finding(rule.severity(), finding.with_suggested_command(&suggested_command));
    }
}

/// Returns the rule that a signal to a process of `owner` violates, and a clause that names `owner`.
fn classify_owner(context: &GateContext, owner: ProcessOwner) -> Option<(Rule, String)> {
    let (entry, verb) = match owner {
        ProcessOwner::Client(entry) if entry.session.process == context.session.process => {
            return Some((Rule::OthersProcess, "which is this session's own client".to_owned()));
        }
        ProcessOwner::UnknownAgent => {
            return Some((
                Rule::OthersProcess,
                "which an agent started that is not known as a live session of this clone".to_owned(),
            ));
        }
        ProcessOwner::NoAgent => return Some((Rule::OthersProcess, "which no agent session started".to_owned())),
        ProcessOwner::Client(entry) => (entry, "runs"),
        ProcessOwner::Session(entry) => (entry, "belongs to"),
    };
    let home = entry.session.home_worktree.as_ref().map(|worktree| format!(" in {worktree}")).unwrap_or_default();
    entry
        .session
        .is_peer_of(context.session)
        .then(|| (Rule::PeerProcess, format!("which {verb} {}{home}", entry.session)))
}

/// This process and the `sh -c` that started it, which exit before the command runs.
fn list_hook_pids(context: &GateContext) -> Vec<u32> {
    let is_launcher = |process: &Process| {
        *process != context.session.process && process.read_arguments().get(1).is_some_and(|option| option == "-c")
    };
    let launchers = Process::ancestors().map(|(process, _)| process).take_while(is_launcher);
    launchers.map(|process| process.pid).chain([std::process::id()]).collect()
}

/// Leaves out the arguments, which may contain a credential.
fn describe_process(pid: u32) -> String {
    let name = Process::self_and_ancestors(pid).next().map(|(_, name)| name).unwrap_or_default();
    format!("{} (pid {pid})", text::quote_name(name))
}

fn build_rule_test(rule: Rule) -> RuleTest {
    let starter = match rule {
        Rule::PeerProcess => ProcessStarter::Peer,
        Rule::OthersProcess => ProcessStarter::Person,
    };
    let test_case = TestCase::from_calls(Call::Kill(starter), Call::Kill(ProcessStarter::Caller));
    RuleTest::for_agents(RuleId::new(Gate::Process, rule), rule.severity(), test_case)
}
