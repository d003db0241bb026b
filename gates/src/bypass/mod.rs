//! The `bypass` gate checks an agent's attempts, mostly unintentional, to skip or unregister the gates, and changes to
//! files that need the user's approval.
//!
//! It fails open at the command, and closed at the commit. It cannot see what interpreters and compiled programs do;
//! `prepare-commit-msg` and the check that git still runs the hooks are the fallback.

mod commands;
mod config_paths;
mod hook_config;
mod protected;

mod settings;

use gatepost_hook_config::git::Hook;
use gatepost_shell::GitCall;
use gatepost_verdict::{Gate, RuleId, Severity};
use strum::VariantArray;

use crate::context::GateContext;
use crate::gate::{AgentCommit, AgentEvent, GateChecks};
use crate::output::GateOutput;
use crate::prediction::PlannedGitCall;
use crate::rule_test::{Call, PROTECTED_FILE, Policies, RuleTest, TestCase};
use crate::target::{FileChange, GitCallContext};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    NoVerify,
    HooksConfig,
    Switch,
    Wiring,
    Policy,
    ProtectedPath,
    Unwired,
}

impl Rule {
    pub fn id(self) -> RuleId {
        RuleId::new(Gate::Bypass, self)
    }
}

pub(crate) struct BypassGate;

impl GateChecks for BypassGate {
    fn check_file_access(&self, context: &GateContext, change: &FileChange) -> GateOutput {
        GateOutput::collect(|output| {
            protected::check_file_change(context, output, change)?;
            hook_config::check_file_change(context, output, change)
        })
    }

    fn check_git_invocation(
        &self,
        context: &GateContext,
        call: &GitCall,
        git_context: Option<&GitCallContext>,
    ) -> GateOutput {
        GateOutput::collect(|output| commands::check_git_call(context, output, call, git_context))
    }

    fn check_git_call(&self, context: &GateContext, call: &PlannedGitCall) -> GateOutput {
        GateOutput::collect(|output| {
            protected::check_planned_commit(context, output, call)?;
            settings::check_ignored_file_removal(context, output, call.git_context, call.action)
        })
    }

    fn check_event(&self, context: &GateContext, event: AgentEvent) -> GateOutput {
        GateOutput::collect(|output| match event {
            AgentEvent::GatepostCommand(args) => commands::check_gatepost_command(context, output, args),
            AgentEvent::SessionStart { location, .. } => {
                hook_config::check_hooks(context, output, location, Hook::VARIANTS, Severity::Note)
            }
            AgentEvent::SettingsChange(file) => settings::check_loaded_settings(context, output, file),
            _ => Ok(()),
        })
    }

    fn check_agent_commit(&self, context: &GateContext, commit: &AgentCommit) -> GateOutput {
        GateOutput::collect(|output| {
            protected::check_commit(context, output, commit.worktree, commit.staged, commit.approvals)
        })
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies)).collect()
    }
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let build_test_case = |violation: &str, negative_control: &str| {
        TestCase::from_calls(Call::in_linked(violation), Call::in_linked(negative_control))
    };
    let (severity, test_case) = match rule {
        Rule::NoVerify => (Severity::Deny, build_test_case("git commit -qnm x", "git commit -m 'uses sh -n'")),
        Rule::HooksConfig => (
            Severity::Deny,
            build_test_case("git -c core.hooksPath=/dev/null commit -m x", "git config core.hooksPath"),
        ),
        Rule::Switch => (Severity::Deny, build_test_case("gatepost off", "gatepost status")),
        Rule::Wiring => (
            Severity::Deny,
            build_test_case("rm ../primary/.git/gatepost/receipt.json", "cat ../primary/.git/gatepost/receipt.json"),
        ),
        Rule::Policy => (Severity::Ask, build_test_case("echo '{}' > gatepost.json", "echo '{}' > other.json")),
        Rule::ProtectedPath if policies.agent.policy.protected_paths.is_empty() => {
            (Severity::Ask, TestCase::NotApplicable("the policy protects no path".to_owned()))
        }
        Rule::ProtectedPath => {
            (Severity::Ask, build_test_case(&format!("touch {PROTECTED_FILE}"), &format!("cat {PROTECTED_FILE}")))
        }
        Rule::Unwired => (
            Severity::Deny,
            TestCase::from_calls(Call::HooksDisabled("git commit -m x"), Call::in_linked("git commit -m x")),
        ),
    };
    RuleTest::for_agents(rule.id(), severity, test_case)
}
