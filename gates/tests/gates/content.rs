//! How the policy and `.gitleaks.toml` affect a scan of staged content.

use gatepost_verdict::Actor::{Agent, Person};

use crate::support::{NO_FINDINGS, generate_token, list_refusals, run_in_clone, scan_changes};

const GITLEAKS_CONFIG: &str =
    "[[rules]]\nid = \"ticket\"\nregex = '''TK\\d{6}{'''\n[allowlist]\npaths = ['''^vendor/''']\n";

#[test]
fn excluded_path_is_skipped_unless_pattern_is_negated() {
    run_in_clone(|repo| {
        repo.write("gatepost.json", r#"{"exclude": {"ascii": ["locales/**", "!locales/en.txt"]}}"#);
        repo.write("locales/x.txt", "a\u{202e}b").write("locales/en.txt", "a\u{202e}b");
        assert_eq!(list_refusals(repo, Person), ["locales/en.txt:1:2 ascii/bidi"]);
    });
}

#[test]
fn ascii_level_of_path_overrides_default_level() {
    run_in_clone(|repo| {
        repo.write("gatepost.json", r#"{"ascii": {"level": "hazards", "paths": {"*.cfg": "strict"}}}"#);
        repo.write("prose.md", "\u{e9} \u{2014}").write("deep/x.cfg", "\u{e9}");
        assert_eq!(list_refusals(repo, Person), ["deep/x.cfg:1:1 ascii/non-ascii"]);
    });
}

#[test]
fn never_defer_matches_whole_words_only() {
    run_in_clone(|repo| {
        repo.write("gatepost.json", r#"{"placeholder": {"neverDefer": ["OWNER"]}}"#).commit_without_hooks();
        repo.write("a.md", "CODEOWNER OWNERS MY_OWNER\n").write("b.md", "ask OWNER.\n");
        assert_eq!(list_refusals(repo, Person), ["b.md:1:5 placeholder/never-deferred"]);
    });
}

#[test]
fn gitleaks_rule_is_reported_by_its_id() {
    run_in_clone(|repo| {
        repo.write(".gitleaks.toml", GITLEAKS_CONFIG).write("c.txt", "TK481516{\n");
        assert_eq!(list_refusals(repo, Person), ["c.txt:1:1 leak/gitleaks-rule"]);
        assert!(scan_changes(repo, Person).evaluation.findings[0].message.contains("ticket"));
    });
}

#[test]
fn gitleaks_allowlist_that_is_not_on_trunk_applies_only_to_a_person() {
    run_in_clone(|repo| {
        repo.write(".gitleaks.toml", GITLEAKS_CONFIG).write("vendor/x.txt", generate_token(11));
        assert_eq!(list_refusals(repo, Agent), ["vendor/x.txt:1:1 leak/github-token"]);
        assert_eq!(list_refusals(repo, Person), NO_FINDINGS);
    });
}

#[test]
fn key_after_ansi_escape_is_refused() {
    run_in_clone(|repo| {
        repo.write("out.log", format!("\x1b[1;32m{}\x1b[0m\n", generate_token(13)));
        let refusals = list_refusals(repo, Person);
        assert!(refusals.contains(&"out.log:1:8 leak/github-token".to_owned()), "{refusals:?}");
    });
}

#[test]
fn home_path_in_symlink_is_refused() {
    run_in_clone(|repo| {
        repo.sh("ln -s \"$TARGET\" link").env("TARGET", std::env::home_dir().unwrap().join("notes")).assert_success();
        let refusals = list_refusals(repo, Person);
        assert!(refusals.contains(&"link:1:1 leak/home-path".to_owned()), "{refusals:?}");
    });
}
