use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gatepost_fixtures::check_property;
use gatepost_scan::leak::{Options, kinds};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{generate_key, scan_content, try_scan};

const INSERTIONS: &[&str] =
    &["\u{E9}", "\u{1F511}", "\\", "\n", "\"", "\0", "=", ":", "@", "/home/ann", "93.184.216.34", "-"];

/// Generates a planted violation that may be base64-encoded, have text inserted, and be truncated.
fn generate_mutated_key() -> impl Strategy<Value = String> {
    let insertions = prop::collection::vec((any::<Index>(), select(INSERTIONS)), 0..4);
    let violation = (any::<Index>(), 0..3000_u64).prop_map(|(kind, seed)| kind.get(kinds()).generate_violation(seed));
    (violation, prop::bool::weighted(0.25), insertions, any::<Index>()).prop_map(
        |(violation, is_encoded, insertions, length)| {
            let mut text = if is_encoded { STANDARD.encode(violation) } else { violation };
            for (position, insertion) in insertions {
                text.insert_str(text.floor_char_boundary(position.index(text.len() + 1)), insertion);
            }
            text.truncate(text.floor_char_boundary(length.index(text.len() * 2)));
            text
        },
    )
}

#[test]
fn findings_in_mutated_keys_are_sorted_and_in_bounds() {
    let words = ["client".to_owned(), "\u{E9}".to_owned()];
    let toml = "[[rules]]\nid = 'own'\nregex = '=(.)'\n[allowlist]\nregexTarget = 'line'\nregexes = ['curl']";
    let strategy = (generate_mutated_key(), prop::bool::weighted(0.05), prop::bool::weighted(0.05));
    check_property(3000, strategy, |(text, has_gitleaks_config, has_non_ascii_word)| {
        let gitleaks_toml = has_gitleaks_config.then_some(toml);
        let private_words = &words[..if has_non_ascii_word { 2 } else { 1 }];
        let options = Options {
            home: Some("/home/ann"),
            private_words,
            report_addresses: true,
            gitleaks_toml,
            ..Options::default()
        };
        let leaks = try_scan(&options, "a.rs", &text).unwrap();
        let lines = text.split('\n').count() as u32;
        assert!(leaks.is_sorted_by_key(|leak| (leak.line, leak.column)), "{text}");
        assert!(leaks.iter().all(|leak| leak.line <= leak.last_line && leak.last_line <= lines), "{text}");
    });
}

/// At this size, a search that went quadratic would take hours.
#[test]
fn key_is_found_after_long_line_of_partial_matches() {
    let secret = generate_key("github-token", 1);
    for partial_match in
        ["eyJ-", "token=", "a://b:", "-----BEGIN PRIVATE KEY-----", "QUJD", "Bearer ", "ghp_", "curl ", "\"kty\":\""]
    {
        let leaks = scan_content(format!("{} {secret}", partial_match.repeat(300_000 / partial_match.len())));
        assert_eq!(leaks.last().map(|leak| &leak.secret), Some(&secret), "{partial_match}");
    }
}
