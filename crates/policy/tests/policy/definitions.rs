//! Validation of the checks and sequences in a policy.

use gatepost_fixtures::{Checkout, TestEnvironment, run_isolated};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;
use serde_json::json;

fn create_repo(environment: &TestEnvironment) -> Checkout {
    let checkout = environment.create_directory("repo");
    checkout.sh("git init -q").assert_success();
    checkout
}

#[track_caller]
fn get_load_error(checkout: &Checkout, policy: &str) -> String {
    checkout.write("gatepost.json", policy);
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    EffectivePolicy::load(&repo, Actor::Person).err().unwrap_or_else(|| panic!("{policy} is accepted")).to_string()
}

#[test]
fn invalid_check_error_has_cause() {
    run_isolated(|environment| {
        let checkout = create_repo(&environment);
        for (checks, message) in [
            (json!({"test": {"run": "true", "befor": "push"}}), "did you mean \"before\""),
            (json!({"test": {"before": "push"}}), "has no command"),
            (json!({"test": {"run": "true", "minCount": 1}}), "no \"junit\""),
            (json!({"test": {"run": "true", "paths": []}}), "covers nothing"),
            (json!({"test": {"run": "true", "slots": 0}}), "nonzero"),
            (json!({"test": {"run": "true", "junit": "../r.xml"}}), "not a path below the root"),
            (json!({"--again": {"run": "true"}}), "cannot name a check"),
        ] {
            let error = get_load_error(&checkout, &json!({"checks": checks}).to_string());
            assert!(error.contains(message), "{error}");
        }
    });
}

#[test]
fn invalid_sequence_error_has_line_number() {
    run_isolated(|environment| {
        let checkout = create_repo(&environment);
        for (keys, cause) in [
            (r#""a b": {"dir": "d"}"#, "needs a name"),
            (r#""a": {"dir": "d", "filePattern": "(\\d"}"#, "is not valid"),
            (r#""a": {"dir": "d", "filePattern": "\\d+"}"#, "needs a group"),
            (r#""a": {"dir": "d", "indexFile": "i"}"#, "go together"),
            (r#""a": {"dir": "../d"}"#, "inside the repository"),
        ] {
            let error = get_load_error(&checkout, &format!("{{\"sequences\": {{\n{keys}}}}}"));
            assert!(error.contains("line 2") && error.contains(cause), "{error}");
        }
    });
}
