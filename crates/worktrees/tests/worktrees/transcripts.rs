use std::path::Path;

use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_worktrees::transcripts::Transcripts;

use crate::open_repo;

fn replace_non_alphanumeric(path: &Path) -> String {
    path.to_str().unwrap().replace(|character: char| !character.is_ascii_alphanumeric(), "-")
}

/// Asserts that a transcript in the project directory `slug` is assigned to the primary. It has no `cwd`, so only
/// `slug` identifies the clone.
#[track_caller]
fn assert_slug(checkout: &Checkout, slug: &str) {
    checkout.write(std::env::home_dir().unwrap().join(format!(".claude/projects/{slug}/session.jsonl")), "{}\n");
    let transcripts = Transcripts::load_for_repo(&open_repo(checkout).0).unwrap();
    let listed: Vec<_> = transcripts.entries.iter().map(|entry| (entry.id.as_str(), entry.relocated)).collect();
    assert_eq!(listed, [("session", false)]);
}

#[test]
fn slug_has_one_dash_per_non_alphanumeric_utf16_unit() {
    run_isolated(|environment| {
        let repo = environment.create_clone("a_b.\u{e9}c\u{1f600}d", "");
        assert_slug(&repo, &format!("{}-a-b--c--d", replace_non_alphanumeric(&environment.root)));
    });
}

#[test]
fn long_slug_is_truncated_with_base_36_hash() {
    run_isolated(|environment| {
        let repo = environment.create_clone(&"long".repeat(55), "");
        let bytes = repo.root.to_str().unwrap().bytes();
        let hash = bytes.fold(0_i32, |hash, byte| (hash << 5).wrapping_sub(hash).wrapping_add(byte.into()));
        let digits: String = (0..7)
            .rev()
            .map(|power| char::from_digit(hash.unsigned_abs() / 36_u32.pow(power) % 36, 36).unwrap())
            .skip_while(|&digit| digit == '0')
            .collect();
        assert_slug(&repo, &format!("{}-{digits}", &replace_non_alphanumeric(&repo.root)[..200]));
    });
}
