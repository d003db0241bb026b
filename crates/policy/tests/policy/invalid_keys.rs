//! The keys that still apply in a policy that has invalid ones.

use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;
use serde_json::{Value, json};

fn load_valid_parts(checkout: &Checkout, keys: &Value) -> EffectivePolicy {
    checkout.write("gatepost.json", keys.to_string()).sh("git init -q").assert_success();
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    EffectivePolicy::load_valid_parts(&repo, Actor::Person)
}

#[test]
fn only_the_invalid_value_is_ignored() {
    run_isolated(|environment| {
        let checkout = environment.create_directory("repo");
        for (key, actual, expected) in [
            ("gates", json!({"future": {"a": 1}, "ascii": "off"}), json!({"ascii": "off"})),
            ("caches", json!(["a", 7, "b"]), json!(["a", "b"])),
            ("protectedRefs", json!([7]), Value::Null),
            ("ascii", json!({"level": "strict", "paths": ["a"]}), json!({"level": "strict"})),
            (
                "sequences",
                json!({"a": {"pad": 2, "dir": "d", "filePattern": "("}}),
                json!({"a": {"pad": 2, "dir": "d"}}),
            ),
            ("sequences", json!({"a": {"pad": 2}, "b": {"dir": "d"}}), json!({"b": {"dir": "d"}})),
            ("sequences", json!({"a": {"dir": "d", "indexFile": "i"}}), json!({})),
            ("rules", json!({"a": {"command": ["a | b", "npm"]}}), json!({"a": {"command": ["npm"]}})),
        ] {
            let loaded = load_valid_parts(&checkout, &json!({ key: actual }));
            let expected_policy = load_valid_parts(&checkout, &json!({ key: expected })).policy;
            assert_eq!(json!(loaded.policy), json!(expected_policy), "{actual}");
            assert_eq!((loaded.key_errors.len(), loaded.source_errors.len()), (1, 0), "{:?}", loaded.list_errors());
        }
    });
}

#[test]
fn file_with_over_64_invalid_keys_is_ignored() {
    run_isolated(|environment| {
        let checkout = environment.create_directory("repo");
        for (key_count, expected_counts) in [(64, (64, 0)), (65, (0, 1))] {
            let loaded = load_valid_parts(&checkout, &(0..key_count).map(|index| (format!("key{index}"), 1)).collect());
            assert_eq!((loaded.key_errors.len(), loaded.source_errors.len()), expected_counts);
        }
    });
}
