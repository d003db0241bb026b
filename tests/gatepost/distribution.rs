//! Distributed files other than the binaries: generated files, the pre-commit hooks and the GitHub Action.

use std::path::Path;

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::{LEAK, MARKER, TEMPORARY, create_repo, generate_token};

pub const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn read_project_file(name: &str) -> String {
    std::fs::read_to_string(Path::new(PROJECT_ROOT).join(name)).unwrap()
}

#[test]
fn schema_and_command_reference_are_up_to_date() {
    let repo = create_repo();
    for (command, file) in [("gatepost schema", "gatepost.schema.json"), ("gatepost manual", "docs/commands.md")] {
        assert!(repo.sh(command).assert_success().stdout == read_project_file(file), "run `{command} > {file}`");
    }
}

#[test]
fn every_policy_key_is_documented() {
    let (repo, page) = (create_repo(), read_project_file("docs/policy.md"));
    for key in repo.sh("gatepost schema").assert_success().parse_json()["properties"].as_object().unwrap().keys() {
        assert!(page.contains(&format!("`{key}`")) || page.contains(&format!("`{key}.")), "{key}");
    }
}

#[test]
fn every_rule_is_documented() {
    let repo = create_repo().with_gatepost_installed();
    let (manual, report) = (
        repo.sh("cd \"$P\" && cat docs/*.md && sed 's/ /`/' crates/scan/src/leak/catalog/*.txt")
            .env("P", PROJECT_ROOT)
            .assert_success()
            .stdout,
        repo.sh("gatepost doctor --json").assert_success().parse_json(),
    );
    let rules = report["checks"].as_array().unwrap().iter().filter_map(|row| row["check"].as_str()?.split_once('/'));
    // The leak page, and the catalog that it links, list credential kinds without the `leak/` prefix.
    let missing: Vec<_> = rules
        .filter(|(gate, name)| {
            !manual.contains(&if *gate == "leak" { format!("{name}`") } else { format!("`{gate}/{name}`") })
        })
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn bash_completion_completes_subcommand() {
    let repo = create_repo();
    let complete = "source <(gatepost completions bash); COMP_WORDS=(gatepost claim ta); COMP_CWORD=2; _gatepost gatepost ta claim; echo $COMPREPLY";
    assert_eq!(
        repo.environment.build_command(&repo.root, "bash").args(["-c", complete]).assert_success().stdout,
        "take\n"
    );
}

#[test]
fn man_pages_cover_every_command() {
    let repo = create_repo();
    let pages = repo.sh("gatepost manual --man man && ls man").assert_success().stdout;
    let titles = read_project_file("docs/commands.md");
    let mut commands: Vec<_> =
        titles.lines().filter_map(|line| Some(line.strip_prefix("## ")?.replace(' ', "-") + ".1")).collect();
    commands.sort();
    commands.dedup();
    assert_eq!(pages.lines().collect::<Vec<_>>(), commands);
    assert!(repo.read("man/gatepost-lock.1").contains(r"\-\-slots"));
}

#[test]
fn init_writes_a_policy_once() {
    let repo = create_repo();
    repo.sh("git branch -m develop && git remote remove origin && gatepost init && gatepost config trunk")
        .assert_success()
        .assert_contains("\ndevelop\n");
    repo.sh("gatepost config protectedRefs").assert_success().assert_contains("develop").assert_contains("master");
    repo.sh("gatepost config directPush people && gatepost init").assert_exit_code(1).assert_contains("already there");
    repo.sh("gatepost config directPush").assert_success().assert_contains("people");
}

#[test]
fn ccx_config_is_used_unless_gatepost_json_exists() {
    let repo = create_repo();
    let ccx_config = json!({
        "prefix": "ccx", "other": {}, "trunk": "origin/main", "protectedRefs": ["refs/heads/stable"], "worktreeLayout": "nested",
        "setupHook": "", "sequences": { "adr": { "dir": "adr", "pad": 3, "other": 1 } }, "docPaths": { "prefixes": ["guide/"] },
    });
    repo.write("ccx.config.json", format!("\u{feff}{ccx_config:#}").replace('\n', "\r\n")).commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    let agent = Agent::start(&repo, "agent");
    agent.sh("gatepost alloc adr").assert_success().assert_contains("001");
    agent.evaluate_command("echo {} > ccx.config.json").assert_asked("bypass/policy");
    agent.evaluate_command("gatepost init").assert_asked("bypass/policy");
    repo.write("guide/a.txt", "a\n")
        .write("a.md", "a\n")
        .sh("git add . && git commit -qm 'adr#1' && git push -q origin main")
        .assert_success();
    repo.write("docs/a.txt", "a\n").sh("git add . && git commit -qm 'adr#1'").assert_refused("claim/unclaimed");
    for command in ["gatepost init", "gatepost config collision file"] {
        repo.sh(&format!("{command} && gatepost config protectedRefs && gatepost status && rm gatepost.json"))
            .assert_success()
            .assert_contains("stable");
    }
    repo.write("ccx.config.json", r#"{"worktreeLayout": "beside"}"#)
        .sh("gatepost config")
        .assert_exit_code(2)
        .assert_contains("ccx.config.json: unknown value");
    repo.write("gatepost.json", "{}").sh("gatepost config worktreeLayout").assert_success().assert_contains("sibling");
}

#[test]
#[ignore = "needs check-jsonschema"]
fn schema_and_parser_accept_same_policies() {
    let repo = create_repo();
    repo.sh("gatepost schema > schema.json && check-jsonschema --check-metaschema schema.json").assert_success();
    let full_policy = repo
        .write(
            "gatepost.json",
            format!(r#"{{{}, "checks": {{"t": {{"run": "x", "borrow": ["y"]}}}}}}"#, crate::claims::SEQUENCES),
        )
        .sh("gatepost config")
        .assert_success()
        .stdout;
    let invalid_policies = [
        r#"{"trunc": "a"}"#,
        r#"{"gates": {"leek": "off"}}"#,
        r#"{"ascii": {"paths": {"*": "lax"}}}"#,
        r#"{"sequences": {"a": {}}}"#,
    ];
    for (policy, is_valid) in [(full_policy.as_str(), true), (r#"{"$schema": "x"}"#, true)]
        .into_iter()
        .chain(invalid_policies.map(|policy| (policy, false)))
    {
        repo.write("gatepost.json", policy).sh("gatepost config").assert_exit_code(if is_valid { 0 } else { 2 });
        repo.sh("check-jsonschema --schemafile schema.json gatepost.json").assert_exit_code(i32::from(!is_valid));
    }
}

/// Commits the published hooks without their `cargo install` step, which `dist/test` covers. Returns the commit id.
fn create_hooks_repository(repo: &Checkout) -> String {
    let hooks = repo.environment.create_directory("hooks");
    hooks.write(
        ".pre-commit-hooks.yaml",
        read_project_file(".pre-commit-hooks.yaml").replace("language: rust", "language: system"),
    );
    hooks.sh("git init -q && git add . && git commit -qm Hooks && git rev-parse HEAD").assert_success().stdout
}

#[test]
#[ignore = "needs pre-commit and prek"]
fn published_hooks_run_under_pre_commit_and_prek() {
    for manager in ["pre-commit", "prek"] {
        let repo = create_repo();
        let hooks = ["ascii", "placeholders", "leaks"].map(|scan| json!({ "id": format!("gatepost-{scan}") }));
        let config = json!({ "repos": [{ "rev": create_hooks_repository(&repo).trim(), "repo": repo.environment.root.join("hooks"), "hooks": hooks }] });
        repo.write(".pre-commit-config.yaml", config.to_string()).commit_without_hooks();
        repo.sh(&format!("{manager} validate-manifest \"$P/.pre-commit-hooks.yaml\" && {manager} install"))
            .env("P", PROJECT_ROOT)
            .assert_success();
        let refusal =
            repo.write("c d.txt", format!("a\u{202e}b\n{MARKER}{}", generate_token(1).0)).commit().assert_exit_code(1);
        refusal.assert_contains("ascii/bidi").assert_contains(TEMPORARY).assert_contains(LEAK);
        repo.write("c d.txt", "fine\n").commit().assert_success().assert_contains("Passed");
    }
}

#[test]
fn action_scans_commits_of_each_event_in_shallow_checkout() {
    let repo = create_repo();
    repo.write("old.txt", MARKER).commit_without_hooks().sh("git push -q && git switch -qc side").assert_success();
    let base = repo.sh("git rev-parse HEAD").assert_success().stdout;
    repo.write("key.txt", generate_token(1).0)
        .commit_without_hooks()
        .sh("git rm -q key.txt && git commit -qm Hide && git push -q origin side")
        .assert_success();
    repo.environment
        .create_directory("runner/gatepost")
        .sh("ln -s \"$BIN\" bin")
        .env("BIN", &repo.environment.binary_directory)
        .assert_success();
    let action = read_project_file("action.yml");
    let script = action.rsplit_once("run: |\n").unwrap().1;
    let zeros = "0".repeat(40);
    let events = [
        ("side", base.trim(), "", LEAK),
        ("side", &zeros, "", LEAK),
        ("main", "", "", TEMPORARY),
        ("side", base.trim(), "all", TEMPORARY),
    ];
    for (index, (branch, base, range, rule)) in events.into_iter().enumerate() {
        let checkout = repo.environment.create_directory(format!("checkout-{index}"));
        checkout.sh(&format!("git clone -q --depth 1 -b {branch} file://$PWD/../repo.git .")).assert_success();
        let step = checkout.environment.build_command(&checkout.root, "bash").args(["-eo", "pipefail", "-c", script]);
        let step = step
            .env("RUNNER_TEMP", repo.environment.root.join("runner"))
            .env("BASE", base)
            .env("RANGE", range)
            .env("TRUNK", "main");
        step.assert_exit_code(1)
            .assert_contains("::error ")
            .assert_contains(rule)
            .assert_not_contains(if rule == LEAK { TEMPORARY } else { LEAK });
    }
}
