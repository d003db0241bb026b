use gatepost_fixtures::run_isolated;
use gatepost_verdict::Exit;
use serde_json::json;

use crate::check_plan;

#[test]
fn output_must_exist_or_have_a_producing_step() {
    run_isolated(|environment| {
        let steps = json!([
            {"id": "a", "allowedWrites": ["gen/**"], "outputs": ["path:gen/api.rs", "path:gen/", "path:a.txt", "Docs"]},
            {"id": "b", "dependsOn": ["a"], "outputs": ["path:made.rs"]},
            {"id": "c", "dependsOn": ["b"], "outputs": ["path:./gen/api.rs", "path:gen/other.rs", "path:made.rs"]},
            {"id": "d", "outputs": ["path:gen/api.rs", "path:../repo/a.txt"]},
        ]);
        let expected = [
            "a output path:gen/api.rs pass",
            "a output path:gen/ pass",
            "a output path:a.txt pass",
            "a output Docs unverified",
            "b output path:made.rs blocked",
            "c output path:./gen/api.rs pass",
            "c output path:gen/other.rs blocked",
            "c output path:made.rs blocked",
            "d output path:gen/api.rs blocked",
            "d output path:../repo/a.txt blocked",
        ];
        assert_eq!(check_plan(&environment.create_clone("repo", ""), steps, Exit::Refused), expected);
    });
}

#[test]
fn invalid_dependency_graph_is_blocked() {
    run_isolated(|environment| {
        let steps = json!([
            {"id": "a", "dependsOn": ["b"]},
            {"id": "b", "dependsOn": ["a", "nowhere"]},
            {"id": "after", "dependsOn": ["a"]},
            {"id": "own", "dependsOn": ["own"]},
            {"id": "after"},
        ]);
        let expected =
            ["a dependency b", "b dependency a", "b dependency nowhere", "own dependency own", "after id after"];
        assert_eq!(
            check_plan(&environment.create_clone("repo", ""), steps, Exit::Refused),
            expected.map(|start| format!("{start} blocked"))
        );
    });
}

#[test]
fn directory_with_writable_files_is_valid_output() {
    run_isolated(|environment| {
        let steps = json!([
            {"id": "a", "allowedWrites": ["src/*.ts", "docs/**"], "outputs": ["path:src/", "path:docs", "path:lib"]},
        ]);
        let expected = ["a output path:src/ pass", "a output path:docs pass", "a output path:lib blocked"];
        assert_eq!(check_plan(&environment.create_clone("repo", ""), steps, Exit::Refused), expected);
    });
}
