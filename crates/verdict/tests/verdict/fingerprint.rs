use gatepost_fixtures::check_property;
use gatepost_verdict::{Fingerprint, Gate, RuleId};
use proptest::prelude::*;

fn compute_fingerprint(rule_name: &'static str, content: &[u8]) -> Fingerprint {
    Fingerprint::from_content(RuleId::new(Gate::Leak, rule_name), content)
}

/// Users commit fingerprints. The expected value is from `printf 'token\0content' | sha256sum`.
#[test]
fn fingerprint_is_sha256_prefix_of_rule_name_and_content() {
    assert_eq!(compute_fingerprint("token", b"content").to_string(), "leak-eb1ffe41ac78d611");
}

#[test]
fn rule_name_is_separated_from_content() {
    assert_ne!(compute_fingerprint("ab", b"c"), compute_fingerprint("a", b"bc"));
}

#[test]
fn fingerprint_round_trips_with_or_without_brackets() {
    check_property(200, any::<Vec<u8>>(), |content| {
        let fingerprint = compute_fingerprint("token", &content);
        for text in [format!("{fingerprint}"), format!("[{fingerprint}]")] {
            assert_eq!(text.parse(), Ok(fingerprint));
        }
    });
}

#[test]
fn malformed_fingerprint_is_rejected() {
    for text in [
        "",
        "nonsense",
        "leak-0123456789abcde",
        "leak-0123456789abcdef0",
        "leak-0123456789abcdeg",
        "x-0123456789abcdef",
    ] {
        assert!(text.parse::<Fingerprint>().is_err(), "{text}");
    }
}
