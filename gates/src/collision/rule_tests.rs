//! The rule tests of the `collision` gate.

use gatepost_policy::CollisionScope;
use gatepost_verdict::{Actor, Gate, RuleId, Severity};

use super::Rule;
use crate::rule_test::{Edit, Policies, RuleTest, TestCase};

pub(super) fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let same_line = Edit { in_peers_worktree: false, in_peers_file: true, line: Edit::PEERS_LINE };
    let other_line = Edit { line: Edit::LINE_COUNT - 2, ..same_line };
    let other_file = Edit { in_peers_file: false, ..same_line };
    let test_case = match (rule, policies.agent.policy.collision) {
        (Rule::HeldFile, CollisionScope::Lines) => TestCase::Edit {
            violation: Edit { in_peers_worktree: true, ..other_line },
            negative_control: Edit { in_peers_worktree: true, ..other_file },
        },
        (Rule::HeldFile, CollisionScope::File) => {
            TestCase::Edit { violation: other_line, negative_control: other_file }
        }
        (Rule::SameLines, CollisionScope::Lines) => {
            TestCase::Edit { violation: same_line, negative_control: other_line }
        }
        (Rule::Overlap, CollisionScope::Lines) => {
            TestCase::Edit { violation: other_line, negative_control: other_file }
        }
        (Rule::SameLines | Rule::Overlap, CollisionScope::File) => {
            TestCase::NotApplicable("the policy refuses any edit of a held file".to_owned())
        }
    };
    let severity = if rule == Rule::Overlap { Severity::Note } else { Severity::Deny };
    RuleTest { rule: RuleId::new(Gate::Collision, rule), actor: Actor::Agent, severity, test_case }
}
