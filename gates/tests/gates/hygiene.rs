//! The `hygiene` gate's rules for new names and sizes.

use gatepost_fixtures::Checkout;
use gatepost_verdict::Actor::Person;

use crate::support::{NO_FINDINGS, list_refusals, run_in_clone};

#[track_caller]
fn assert_each_name_refused(repo: &Checkout, names: &[&str], rule: &str) {
    for name in names {
        let refusals = list_refusals(repo.write(name, "x\n"), Person);
        assert!(refusals.iter().any(|refusal| refusal.ends_with(rule)), "{name}: {refusals:?}");
        repo.sh("git reset -q --hard").assert_success();
    }
}

#[test]
fn name_that_differs_only_in_case_is_refused() {
    run_in_clone(|repo| {
        assert_eq!(list_refusals(repo.write("docs/\u{e9}.md", "a\n"), Person), NO_FINDINGS);
        repo.commit_without_hooks();
        assert_each_name_refused(repo, &["A.txt", "Docs/other.md", "docs/\u{c9}.md"], "hygiene/case-collision");
    });
}

#[test]
fn rename_that_changes_only_case_passes() {
    run_in_clone(|repo| {
        repo.sh("git mv a.txt A.txt").assert_success();
        assert_eq!(list_refusals(repo, Person), NO_FINDINGS);
    });
}

#[test]
fn new_name_invalid_on_windows_is_refused() {
    run_in_clone(|repo| {
        let names = ["nul", "src/Con.tar.gz", "COM1/x", "what?", "a:b", "dot.", "space /x", "tab\tx", "back\\slash"];
        assert_each_name_refused(repo, &names, "hygiene/windows-name");
    });
}

#[test]
fn existing_excluded_or_merely_similar_windows_name_passes() {
    run_in_clone(|repo| {
        repo.write("gatepost.json", r#"{"exclude": {"hygiene": ["unix/**"]}}"#);
        repo.write("aux/old.c", "x\n").commit_without_hooks();
        repo.write("aux/new.c", "y\n").write("unix/a:b", "x\n").write("com10", "x\n").write(".con", "x\n");
        assert_eq!(list_refusals(repo, Person), NO_FINDINGS);
    });
}

#[test]
fn new_file_over_5_mib_is_refused() {
    run_in_clone(|repo| {
        repo.write("largest.bin", vec![2; 5 << 20]).write("new.bin", vec![2; (5 << 20) + 1]);
        assert_eq!(list_refusals(repo, Person), ["new.bin hygiene/large-file"]);
    });
}

#[test]
fn change_to_existing_large_file_passes() {
    run_in_clone(|repo| {
        repo.write("old.bin", vec![1; 6 << 20]).commit_without_hooks();
        for change in ["git mv old.bin renamed.bin", "git commit -qm Rename && echo more >> renamed.bin"] {
            repo.sh(change).assert_success();
            assert_eq!(list_refusals(repo, Person), NO_FINDINGS, "{change}");
        }
    });
}
