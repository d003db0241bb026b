//! Collects the rule tests of every gate.

use gatepost_policy::Mode;

use crate::registry::{GATES, entry_point};
use crate::rule_test::{Policies, RuleTest, TestCase};

/// Builds the test of every rule under `policies`.
pub fn build_all_tests(policies: &Policies) -> Vec<RuleTest> {
    let mut tests: Vec<_> = GATES.iter().copied().flat_map(entry_point!(build_rule_tests(policies))).collect();
    for test in &mut tests {
        let mode = policies.for_actor(test.actor).policy.get_mode(test.rule.gate);
        if mode != Mode::Deny {
            test.test_case = TestCase::NotApplicable(format!("the policy lowers {} to \"{mode}\"", test.rule.gate));
        }
    }
    tests
}
