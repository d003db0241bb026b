use gatepost_fixtures::run_isolated;
use gatepost_verdict::Exit;
use serde_json::json;

use crate::check_plan;

#[test]
fn independent_steps_that_may_write_one_file_are_reported() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        repo.write("crates/one/Cargo.toml", "").commit_without_hooks();
        for (one, other, overlaps) in [
            (json!(["src/**"]), json!(["src/new/file.rs"]), true),
            (json!(["src"]), json!(["*.rs"]), true),
            (json!(["src/a*"]), json!(["*/*[b-d].rs"]), true),
            (json!(["**/tests/"]), json!(["./app/**/?.py"]), true),
            (json!(["Cargo.toml"]), json!(["crates/one/"]), true),
            (json!(["Cargo.toml"]), json!(["crates/two/"]), false),
            (json!(["src/a/**"]), json!(["src/ab/**"]), false),
            (json!(["*.rs"]), json!(["*.md"]), false),
            (json!(["src/[a-c].rs"]), json!(["src/[!a-c].rs"]), false),
            (json!(["src/**", "!src/gen/**"]), json!(["src/gen/**"]), false),
        ] {
            let mut steps = json!([{"id": "a", "allowedWrites": one}, {"id": "b", "allowedWrites": other}]);
            let expected = Vec::from_iter(overlaps.then_some("b overlap a unverified"));
            assert_eq!(check_plan(&repo, steps.clone(), Exit::Clean), expected, "{one} and {other}");
            steps[0]["dependsOn"] = json!(["b"]);
            assert_eq!(check_plan(&repo, steps, Exit::Clean), [""; 0]);
        }
    });
}

#[test]
fn negated_pattern_does_not_hide_overlap() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        repo.write("docs/guide.txt", "").commit_without_hooks();
        for (first, second) in [(["docs/**", "!docs/*.md"], "**/*.md"), (["docs/*.txt", "!docs/?.txt"], "docs/?*.txt")]
        {
            let steps = json!([{"id": "a", "allowedWrites": first}, {"id": "b", "allowedWrites": [second]}]);
            assert_eq!(check_plan(&repo, steps, Exit::Clean), ["b overlap a unverified"], "{first:?} and {second}");
        }
    });
}
