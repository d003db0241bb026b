use gatepost_coord::scope::Scope;
use gatepost_core::paths::RepoPath;
use gatepost_policy::Globs;
use gatepost_verdict::Actor;

fn parse_globs(patterns: &[&str]) -> Globs {
    serde_json::from_value(serde_json::json!(patterns)).unwrap()
}

fn narrow_scope(current: &[&str], requested: &[&str]) -> Option<Scope> {
    Scope::from_globs(parse_globs(current), Actor::Agent).try_narrow(parse_globs(requested))
}

fn list_allowed<'a>(scope: &Scope, paths: &[&'a str]) -> Vec<&'a str> {
    paths.iter().copied().filter(|path| scope.allows(&RepoPath::new(*path))).collect()
}

#[test]
fn narrowed_scope_allows_only_requested_paths() {
    let scope = narrow_scope(&["src/", "*.md"], &["src/*.rs"]).unwrap();
    assert_eq!(list_allowed(&scope, &["x.md", "src/x.rs", "src/x.c", "x.rs"]), ["src/x.rs"]);
}

#[test]
fn wider_patterns_are_rejected() {
    for requested in [&["src", "lib"][..], &["*"], &["*.rs"]] {
        assert!(narrow_scope(&["src/", "*.md"], requested).is_none(), "{requested:?}");
    }
}

#[test]
fn accepted_character_class_does_not_widen_scope() {
    let scope = narrow_scope(&["src/*.rs"], &["src/*.rs", "[l]ib"]).unwrap();
    assert_eq!(list_allowed(&scope, &["lib/x", "src/x.rs"]), ["src/x.rs"]);
}

#[test]
fn empty_pattern_list_makes_scope_read_only() {
    let scope = narrow_scope(&["src"], &[]).unwrap();
    assert!(scope.is_read_only() && !scope.allows(&RepoPath::new("src/x.rs")));
}

#[test]
fn read_only_scope_cannot_be_widened() {
    assert!(narrow_scope(&[], &["src/*.rs"]).is_none());
}

#[test]
fn repeated_patterns_are_stored_once() {
    assert_eq!(narrow_scope(&["src/*.rs"], &["src/*.rs"]).unwrap().glob_lists.len(), 1);
}
