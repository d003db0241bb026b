//! The rule tests of the `checkout` gate.

use gatepost_policy::{Dispatch, Primary};
use gatepost_verdict::Severity;

use super::Rule;
use crate::rule_test::{Call, Policies, RuleTest, TestCase};

pub(super) fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let policy = &policies.agent.policy;
    let test_case = match rule {
        Rule::PeerWorktree => TestCase::from_calls(
            Call::in_linked("touch ../peer/new.txt"),
            Call::in_linked("cat ../peer/held.txt > new.txt"),
        ),
        Rule::Primary => TestCase::from_calls(
            Call::in_linked("echo x | tee ../primary/new.txt"),
            Call::in_linked("git -C ../primary status"),
        ),
        Rule::BranchSwitch => {
            TestCase::from_calls(Call::in_primary("git switch -c other"), Call::in_linked("git switch -c other"))
        }
        Rule::PeerCommit => TestCase::from_calls(
            Call::in_linked("git switch resident && git commit --amend linked.txt"),
            Call::in_linked("git switch resident && git commit linked.txt"),
        ),
        Rule::OthersCommit => TestCase::from_calls(
            Call::in_primary("git commit --amend own.txt"),
            Call::in_primary("git commit own.txt && git commit --amend own.txt"),
        ),
        Rule::Leftover => TestCase::from_calls(Call::Start(".claude/worktrees/leftover"), Call::Start(".claude")),
        Rule::ReadOnly if policy.primary == Primary::ReadOnly => {
            TestCase::from_calls(Call::in_primary("touch new.txt"), Call::in_primary("cat held.txt"))
                .with_policy(r#"{"primary": "read-only"}"#)
        }
        Rule::Dispatch if policy.dispatch_from_primary == Dispatch::Deny => {
            TestCase::from_calls(Call::Dispatch { is_isolated: false }, Call::Dispatch { is_isolated: true })
        }
        Rule::ReadOnly => TestCase::NotApplicable("the primary is shared".to_owned()),
        Rule::Dispatch => TestCase::NotApplicable("the policy allows subagents in the primary".to_owned()),
    };
    let severity = match rule {
        Rule::Leftover => Severity::Note,
        Rule::OthersCommit => Severity::Ask,
        _ => Severity::Deny,
    };
    RuleTest::for_agents(rule.id(), severity, test_case)
}
