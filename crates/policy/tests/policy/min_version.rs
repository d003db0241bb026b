//! A policy that is written for a newer build.

use gatepost_fixtures::{TestEnvironment, run_isolated};
use gatepost_policy::{DirectPush, EffectivePolicy, Mode};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::{Actor, Gate};
use serde_json::json;

fn load_policy_with_unknown_keys(
    environment: &TestEnvironment,
    min_version: &str,
) -> gatepost_core::Result<EffectivePolicy> {
    let policy = json!({
        "minVersion": min_version,
        "futureKey": true,
        "directPush": "people",
        "gates": { "future": "warn", "ascii": "off" },
    });
    let checkout = environment.create_directory("repo");
    checkout.write("gatepost.json", policy.to_string()).sh("git init -q").assert_success();
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    EffectivePolicy::load(&repo, Actor::Person)
}

#[test]
fn older_build_applies_known_keys_and_ignores_the_others() {
    run_isolated(|environment| {
        let loaded = load_policy_with_unknown_keys(&environment, "10.0.0").unwrap();
        assert_eq!((loaded.policy.direct_push, loaded.policy.get_mode(Gate::Ascii)), (DirectPush::People, Mode::Off));
        assert!(loaded.list_errors().is_empty());
        let notice = loaded.unmet_min_version.unwrap().to_string();
        assert!(notice.contains("requires gatepost 10.0.0") && notice.contains("ignores 2 policy keys"), "{notice}");
    });
}

#[test]
fn build_that_meets_min_version_rejects_unknown_keys() {
    run_isolated(|environment| {
        for min_version in ["0.1.0", gatepost_core::VERSION] {
            let error = load_policy_with_unknown_keys(&environment, min_version).unwrap_err().to_string();
            assert!(error.contains("unknown key \"futureKey\""), "{error}");
        }
        let error = load_policy_with_unknown_keys(&environment, "10").unwrap_err().to_string();
        assert!(error.contains("a version has three numbers"), "{error}");
    });
}
