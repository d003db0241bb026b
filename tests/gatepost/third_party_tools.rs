//! Compatibility with third-party tools, tested with the real ones. `.ci/run` installs them and runs these tests.

use crate::create_repo;
use crate::reports::create_repo_with_mixed_findings;

#[test]
#[ignore = "needs git-lfs"]
fn lfs_uploads_files_in_either_install_order() {
    // The commands before and after the installation.
    let orders = [
        ("git lfs install", "true"),
        ("true", "git lfs install --skip-repo"),
        (
            "true",
            "git lfs install --force && { gatepost doctor --skip-attacks; [ $? = 1 ]; } && { gatepost install --skip-attacks; [ $? = 2 ]; }",
        ),
        ("git config core.hooksPath .git/hooks-2", "git lfs install --skip-repo"),
    ];
    for (before, after) in orders {
        let repo = create_repo();
        repo.sh(before).assert_success();
        let repo = repo.with_gatepost_installed();
        repo.sh(&format!("{after} && git switch -qc feat && git lfs track '*.bin'")).assert_success();
        repo.write("large.bin", vec![7; 6 << 20]).commit().assert_success();
        repo.sh("gatepost check --all").assert_success().assert_contains("1 lfs");
        repo.sh("git push -q origin feat && find ../repo.git/lfs/objects -type f -size +5M | grep -q .")
            .assert_success();
        repo.sh("git push origin feat:main").assert_refused("push/protected-ref");
    }
}

#[test]
#[ignore = "needs check-jsonschema, and the SARIF schema in GATEPOST_TEST_SARIF_SCHEMA"]
fn sarif_is_valid_against_its_schema() {
    let (repo, schema) = (create_repo_with_mixed_findings(), std::env::var_os("GATEPOST_TEST_SARIF_SCHEMA").unwrap());
    let validate = |change: &str| {
        let script = format!(
            "gatepost check --format sarif . missing | sed '{change}' > ../out.json; check-jsonschema --regex-variant python --schemafile \"$SCHEMA\" ../out.json"
        );
        repo.sh(&script).env("SCHEMA", &schema)
    };
    validate("").assert_success();
    validate("s/\"error\"/\"nonsense\"/").assert_exit_code(1);
}
