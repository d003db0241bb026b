//! The rule tests of the `push` gate.

use gatepost_checkpoints::snapshot;
use gatepost_policy::Landing;
use gatepost_verdict::{Actor, Gate, RuleId, Severity};

use super::protected::may_fast_forward;
use super::{COORDINATION_REF_PREFIXES, Rule};
use crate::rule_test::{self, Call, Policies, PushHistory, RuleTest, TestCase};

pub(super) fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let policy = &policies.person.policy;
    let push = |destination: &str, history| rule_test::Push {
        destination: destination.to_owned(),
        history,
        transient_content: None,
    };
    let unprotected = policies.find_unprotected_branch();
    let protected = match &policy.protected_refs {
        None => Some(format!("refs/heads/{}", policies.trunk)),
        Some(patterns) => patterns.first().map(|pattern| pattern.generate_example()),
    };
    let test_case = match (rule, protected, unprotected) {
        (Rule::PullRequestMerge, ..) => {
            let test_case =
                TestCase::from_calls(Call::in_linked("gh pr merge 12 --squash"), Call::in_linked("gh pr view 12"));
            return RuleTest::for_agents(RuleId::new(Gate::Push, rule), Severity::Ask, test_case);
        }
        (Rule::Landing, ..) => {
            let test_case = match policies.agent.policy.landing {
                Landing::Anyone => TestCase::NotApplicable("the policy lets agents land".to_owned()),
                Landing::Ask => {
                    TestCase::from_calls(Call::in_linked("gatepost land"), Call::in_linked("gatepost land --dry-run"))
                }
            };
            return RuleTest::for_agents(RuleId::new(Gate::Push, rule), Severity::Ask, test_case);
        }
        (Rule::SnapshotRef, ..) => TestCase::Push {
            violation: push(&format!("{}doctor", snapshot::TIP_REF_PREFIX), PushHistory::Mirrored),
            negative_control: push("refs/doctor/mirrored", PushHistory::Mirrored),
        },
        (Rule::CoordinationRef, ..) => TestCase::Push {
            violation: push(&format!("{}doctor", COORDINATION_REF_PREFIXES[0]), PushHistory::FastForward),
            negative_control: push("refs/doctor/claims", PushHistory::FastForward),
        },
        (Rule::ProtectedRef, None, _) => TestCase::NotApplicable("the policy protects no ref".to_owned()),
        (Rule::ProtectedRef, Some(protected), _) if may_fast_forward(policy, Actor::Person) => TestCase::Push {
            violation: push(&protected, PushHistory::OwnRewritten),
            negative_control: push(&protected, PushHistory::FastForward),
        },
        (Rule::ProtectedRef, Some(protected), unprotected) => TestCase::Push {
            violation: push(&protected, PushHistory::FastForward),
            negative_control: push(unprotected.unwrap_or("refs/doctor/topic"), PushHistory::FastForward),
        },
        (Rule::UnseenWork, _, None) => TestCase::NotApplicable("the policy protects every branch".to_owned()),
        (Rule::UnseenWork, _, Some(unprotected)) => TestCase::Push {
            violation: push(unprotected, PushHistory::OthersOverwritten),
            negative_control: push(unprotected, PushHistory::OwnRewritten),
        },
    };
    RuleTest { rule: RuleId::new(Gate::Push, rule), actor: Actor::Person, severity: Severity::Deny, test_case }
}
