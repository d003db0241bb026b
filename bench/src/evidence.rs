//! What the evidence gate adds to the pre-commit hook when the passes are on record.

use gatepost_fixtures::Checkout;

use crate::commits::stage_ten_files;
use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const CHECKS: &str = r#"{"checks": {
    "test": {"run": "true", "before": "commit"},
    "lint": {"run": "true", "before": "commit", "paths": ["**/*.rs"]}}}"#;

pub fn measure_evidence(inputs: &Inputs) -> Vec<Row> {
    [Size::Mid, Size::Big].into_iter().flat_map(|size| measure_for_size(inputs, size)).collect()
}

fn measure_for_size(inputs: &Inputs, size: Size) -> [Row; 2] {
    let repo = inputs.create_clone(size, "evidence");
    repo.write("gatepost.json", CHECKS).commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    stage_ten_files(&repo, size, 1);
    // The refused commit also writes the index's cached tree, as git does before it runs a hook.
    repo.sh("git commit -qm Change").assert_refused("evidence/missing");
    repo.sh("gatepost verify").assert_success();

    let [baseline, without, with] = timing::measure_medians(
        201,
        [&inputs.baseline(), &build_hook_measurement(&repo, "off"), &build_hook_measurement(&repo, "deny")],
    );
    let [reuse] = timing::measure_medians(9, [&timing::measure_command(|| repo.sh("gatepost verify"))]);
    [
        Row {
            label: format!("pre-commit hook, two passes on record ({without:.2} ms with that gate off), {size}"),
            baseline,
            gatepost_ms: with,
            competitor: None,
            target: match size {
                Size::Mid => Target::MaxOverhead { fraction: 0.2, reference_ms: without },
                _ => Target::None,
            },
        },
        Row {
            label: format!("`gatepost verify`, both reused, {size}"),
            baseline,
            gatepost_ms: reuse,
            competitor: None,
            target: Target::None,
        },
    ]
}

fn build_hook_measurement<'a>(repo: &'a Checkout, mode: &'a str) -> Measurement<'a> {
    timing::measure_command(move || {
        repo.write(".git/gatepost/policy.json", format!(r#"{{"gates": {{"evidence": "{mode}"}}}}"#));
        repo.environment
            .build_command(&repo.root, repo.path(".git/hooks/pre-commit"))
            .env("GIT_INDEX_FILE", ".git/index")
    })
}
