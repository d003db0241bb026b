//! The format of `rules`, and the command patterns.

use gatepost_fixtures::run_isolated;
use gatepost_policy::{CommandPattern, EffectivePolicy, Globs, SystemRule, load_built_in_rules, parse_policy};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;
use serde_json::json;
use strum::VariantArray;

#[test]
fn command_pattern_matches_arguments_in_order() {
    for (pattern, command, expected) in [
        ("npm {install,i}", "npm --silent i x", true),
        ("npm {install,i}", "pnpm install", false),
        ("git push --force*", "git -C x push origin --force-with-lease", true),
        ("git push --force", "git --force push", false),
        ("git branch -D", "git branch -d x", false),
        ("cargo ^publish", "cargo +nightly --config x publish", true),
        ("cargo ^publish", "cargo test publish", false),
        ("kubectl ^delete ^ns", "kubectl -n delete delete --now ns", true),
        ("scripts/deploy.sh prod{,uction}", "deploy.sh production", true),
        ("mvn ={-pl,-P} deploy", "mvn -pl deploy test", false),
        ("mvn ={-pl,-P} deploy", "mvn -pl deploy deploy", true),
        ("gradle !-m publish", "gradle publish -m", false),
        ("gradle !-m publish", "gradle publish", true),
        ("Remove-Item -Recurse", "remove-item x -recurse", true),
    ] {
        let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
        let parsed: CommandPattern = serde_json::from_value(json!(pattern)).unwrap();
        assert_eq!(parsed.matches(&words[0], &words[1..]), expected, "{pattern}: {command}");
    }
}

#[test]
fn one_pattern_may_replace_a_list() {
    let parse =
        |rule| serde_json::to_value(serde_json::from_value::<gatepost_policy::PolicyRule>(rule).unwrap()).unwrap();
    for key in ["command", "unless", "write", "read", "paths"] {
        assert_eq!(parse(json!({ key: "dist" }))[key], json!(["dist"]), "{key}");
    }
}

#[test]
fn pattern_that_cannot_match_a_parsed_command_is_rejected() {
    for (pattern, expected) in [
        (" ", "is empty"),
        ("curl | sh", "shell operator"),
        ("git commit -m 'wip'", "has quotes"),
        ("npm\u{a0}install", "typographic"),
        ("git push \u{2013}force", "typographic"),
        ("npm {install, i}", "braces"),
        ("npm {a,{b,c}}", "braces"),
        (&"{a,b}".repeat(9), "over 256"),
    ] {
        let policy = json!({ "rules": { "name": { "command": pattern } } }).to_string();
        let error = parse_policy("policy", policy.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn invalid_rule_is_reported_and_the_others_apply() {
    run_isolated(|environment| {
        let rules = json!({
            "both": { "command": "a", "write": ["b"] },
            "empty": { "write": [] },
            "no kind": {},
            "regex": { "content": "(" },
            "stray-paths": { "command": "a", "paths": ["b"] },
            "valid": { "command": ["a", "b"] },
        });
        let checkout = environment.create_directory("repo");
        checkout.write("gatepost.json", json!({ "rules": rules }).to_string()).sh("git init -q").assert_success();
        let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
        let loaded = EffectivePolicy::load_valid_parts(&repo, Actor::Person);
        assert_eq!(Vec::from_iter(loaded.policy.rules.keys().map(|name| name.as_str())), ["valid"]);
        assert!(loaded.key_errors.len() >= 5, "{:?}", loaded.key_errors);
    });
}

#[test]
fn every_built_in_command_rule_has_a_definition_with_both_kinds_of_examples() {
    let rules = load_built_in_rules().unwrap();
    let undefined: Vec<_> = SystemRule::VARIANTS.iter().filter(|name| !rules.contains_key(name)).collect();
    assert_eq!(undefined, [&SystemRule::Remove, &SystemRule::Overwrite]);
    assert!(rules.values().all(|rule| !rule.examples.matching.is_empty() && !rule.examples.passing.is_empty()));
}

#[test]
fn anchored_globs_rule_out_other_directories() {
    for (glob, directory, expected) in [
        ("data/exports/**", "", true),
        ("data/exports/**", "data", true),
        ("data/exports", "data/exports/old", true),
        ("data/exports/**", "data/images", false),
        ("/exports", "src", false),
        ("*.csv", "src", true),
        ("**/exports/*", "src", true),
    ] {
        let globs: Globs = serde_json::from_value(json!([glob])).unwrap();
        let directory = gatepost_core::paths::RepoPath::new(directory);
        assert_eq!(globs.may_match_below(&directory), expected, "{glob}: {directory}");
    }
}
