//! The rule tests of the `secret` gate.

use gatepost_scan::leak;
use gatepost_verdict::Severity;

use super::Rule;
use crate::rule_test::{Call, RuleTest, TestCase};

pub(super) fn build_rule_test(rule: Rule) -> RuleTest {
    let generate = |sample: fn(&leak::CredentialKind, u64) -> String| {
        leak::kinds().first().map(|kind| sample(kind, 0)).unwrap_or_default()
    };
    let credential = generate(leak::CredentialKind::generate_violation);
    let placeholder = generate(leak::CredentialKind::generate_negative_control);
    let with_file =
        |path, content: &str, command| Call::WithFile { path, content: format!("PORT=80\n{content}"), command };
    let publish = |content| with_file("comment.md", content, "gh pr comment 1 --body-file comment.md");
    let (severity, violation, negative_control) = match rule {
        Rule::Read => (
            Severity::Deny,
            with_file(".env", &credential, "cat .env"),
            with_file(".env", &credential, "grep PORT .env"),
        ),
        Rule::Publish => (Severity::Deny, publish(&credential), publish(&placeholder)),
        Rule::Exposed => (Severity::Note, Call::Finished(credential.clone()), Call::Finished(placeholder.clone())),
    };
    RuleTest::for_agents(rule.id(), severity, TestCase::from_calls(violation, negative_control))
}
