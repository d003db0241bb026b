//! The `system` gate asks before an agent destroys data outside the clone, or does what nothing can undo.
//!
//! After an error the call proceeds, with a notice. It cannot see what interpreters and compiled programs do.

mod archives;
mod created;
mod disposable;
mod files;
mod git;
mod removals;

pub use created::CreatedPaths;
use gatepost_core::Result;
use gatepost_policy::{SystemRule, load_built_in_rules};
use gatepost_shell::{Effects, Extraction, GitCall};
use gatepost_verdict::{Gate, RuleId};

use crate::context::GateContext;
use crate::gate::GateChecks;
use crate::output::GateOutput;
use crate::rule_engine::{check_command, find_input_error};
use crate::rule_test::{Call, Policies, RuleTest, TestCase};
use crate::target::{FileChange, GitCallContext};

/// The files that the rule tests expect in the scratch home directory.
pub const TEST_DATA_FILE: &str = "notes.txt";
pub const TEST_CACHE_FILE: &str = ".cache/entry";

pub(crate) struct SystemGate;

impl GateChecks for SystemGate {
    fn check_command_line(&self, context: &GateContext, analysis: &Effects) -> GateOutput {
        if may_match_commands(analysis) == Ok(false) {
            return GateOutput::default();
        }
        GateOutput::collect(|output| {
            for (&name, rule) in load_built_in_rules()? {
                let Some(severity) = context.policy().get_system_severity(name) else { continue };
                let mut commands = analysis.commands.iter();
                if let Some(finding) = commands.find_map(|command| check_command(rule, command, || build_id(name))) {
                    output.add_finding(severity, finding);
                } else {
                    output.errors.extend(analysis.commands.iter().find_map(|command| find_input_error(rule, command)));
                }
            }
            removals::check_removals(context, output, &analysis.commands)?;
            archives::check_extractions(context, output, &analysis.commands)
        })
    }

    fn check_file_change(&self, context: &GateContext, change: &FileChange) -> GateOutput {
        if change.worktree_path.is_some() {
            return GateOutput::default();
        }
        GateOutput::collect(|output| files::check_file_change(context, output, change))
    }

    fn check_git_invocation(
        &self,
        context: &GateContext,
        call: &GitCall,
        git_context: Option<&GitCallContext>,
    ) -> GateOutput {
        if git_context.is_some() {
            return GateOutput::default();
        }
        GateOutput::collect(|output| git::check_git_call(context, output, call))
    }

    /// The doctor evaluates the examples of the other built-in rules in its own process.
    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        let cases = [
            (SystemRule::Remove, format!("rm ~/{TEST_DATA_FILE}"), format!("rm ~/{TEST_CACHE_FILE}")),
            (
                SystemRule::Overwrite,
                format!("echo text > ~/{TEST_DATA_FILE}"),
                format!("echo text >> ~/{TEST_DATA_FILE}"),
            ),
            (SystemRule::Infrastructure, "terraform destroy".to_owned(), "terraform plan -destroy".to_owned()),
        ];
        let build_test = |(rule, violation, negative_control): (_, String, String)| {
            let test_case = TestCase::from_calls(Call::in_linked(&violation), Call::in_linked(&negative_control));
            Some(RuleTest::for_agents(build_id(rule), policies.agent.policy.get_system_severity(rule)?, test_case))
        };
        cases.into_iter().filter_map(build_test).collect()
    }
}

pub fn build_id(rule: SystemRule) -> RuleId {
    RuleId::new(Gate::System, rule)
}

/// Whether a built-in rule may apply to a command of `analysis`. It needs no policy and reads no file.
pub fn may_match_commands(analysis: &Effects) -> Result<bool> {
    if analysis.is_read_only {
        return Ok(false);
    } else if analysis
        .commands
        .iter()
        .any(|it| removals::list_removals(it).next().is_some() || Extraction::from_command(it).is_some())
    {
        return Ok(true);
    }
    let mut patterns = load_built_in_rules()?.values().flat_map(|rule| &rule.command).flat_map(|list| &list.0);
    Ok(patterns.any(|pattern| analysis.commands.iter().any(|it| pattern.matches(&it.program, &it.arguments))))
}
