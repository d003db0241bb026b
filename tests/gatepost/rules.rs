//! The `rule` gate: the rules that a team writes in the policy.

use gatepost_fixtures::{Agent, Checkout, Reply};
use serde_json::{Value, json};

use crate::distribution::read_project_file;
use crate::{create_installed_repo, create_repo_with_policy};

fn create_repo_with_rules(rules: Value) -> Checkout {
    create_repo_with_policy(&json!({ "rules": rules }).to_string())
}

fn start_with_rules(rules: Value) -> Agent {
    Agent::start(&create_repo_with_rules(rules), "agent")
}

fn evaluate_read(agent: &Agent, file: &str) -> Reply {
    agent.send_event("PreToolUse", agent.build_call("Read", json!({ "file_path": agent.checkout.path(file) })))
}

#[test]
fn command_rule_matches_parsed_commands_in_both_shells() {
    let agent =
        start_with_rules(json!({ "use-pnpm": { "command": "npm {install,i,add}", "message": "Use pnpm add." } }));
    agent.checkout.write_executable("setup.sh", "#!/bin/sh\nnpm install\n");
    agent.checkout.environment.create_clone("other", "");
    for tool in ["Bash", "PowerShell"] {
        let evaluate =
            |command: &str| agent.send_event("PreToolUse", agent.build_call(tool, json!({ "command": command })));
        for command in ["npm --silent i left-pad", "sudo bash -c 'npm add x'", "./setup.sh"] {
            evaluate(command).assert_denied("npm: rule/use-pnpm: Use pnpm add.");
        }
        for command in ["npm test", "pnpm install", "echo 'npm install'", "cd ../other; npm install"] {
            evaluate(command).assert_allowed();
        }
    }
}

#[test]
fn command_rule_for_read_only_command_follows_each_policy_change() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    let evaluate = || agent.evaluate_command("grep 1 a.txt");
    evaluate().assert_allowed();
    assert!(repo.path(".git/gatepost/rule-index.json").exists());
    repo.write("gatepost.json", r#"{"rules": {"use-rg": {"command": "grep"}}}"#);
    evaluate().assert_allowed();
    repo.commit_without_hooks();
    evaluate().assert_denied("rule/use-rg");
    repo.sh("gatepost config --local rules.use-rg.verdict off").assert_success();
    evaluate().assert_allowed();
    repo.sh("gatepost config --local rules.use-rg.verdict ask").assert_success();
    evaluate().assert_asked("rule/use-rg");
    repo.write(".git/gatepost/rule-index.json", "corrupt");
    evaluate().assert_asked("rule/use-rg");
}

#[test]
fn read_only_command_that_matches_no_rule_loads_no_policy() {
    let agent =
        start_with_rules(json!({ "force": { "command": "git push --force" }, "data": { "read": ["data/**"] } }));
    let call = agent.build_call("Bash", json!({ "command": "git log -3 && grep -rn 1 ." }));
    let read_debug_log = || {
        let payload = agent.build_payload("PreToolUse", call.clone()).to_string();
        agent.build_hook_command("PreToolUse").env("GATEPOST_LOG", "debug").input(payload).assert_success()
    };
    read_debug_log().assert_contains("loaded the policy");
    read_debug_log().assert_not_contains("loaded the policy");
}

#[test]
fn write_rule_covers_direct_writes_and_not_a_generator() {
    let agent = start_with_rules(json!({ "generated": { "write": ["dist/**", "gen/*.rs"] } }));
    let repo = &agent.checkout;
    repo.write(".gitignore", "dist\n").write("gen/api.rs", "old\n").write("dist/app.js", "old\n");
    repo.write_executable("build.sh", "#!/bin/sh\necho new > dist/app.js\n").commit_without_hooks();
    agent.evaluate_edit("dist/app.js", "old", "new").assert_denied("dist/app.js: rule/generated");
    for command in ["echo new >> dist/app.js", "sed -i s/old/new/ gen/api.rs", "rm -r gen", "cp -r gen dist/copy"] {
        agent.evaluate_command(command).assert_denied("rule/generated");
    }
    for command in ["./build.sh", "awk 'BEGIN { print 1 > \"gen/api.rs\" }'", "cat dist/app.js", "rm -rf dist/*"] {
        agent.run_command(command).assert_allowed();
    }
}

#[test]
fn read_rule_covers_read_tools_commands_and_searches() {
    let agent = start_with_rules(json!({ "exports": { "read": ["exports/**"], "verdict": "ask" } }));
    agent.checkout.write(".gitignore", "exports\n").write("exports/users.csv", "name\nalice\n");
    agent.checkout.sh("ln -s exports/users.csv link").assert_success();
    evaluate_read(&agent, "exports/users.csv").assert_asked("exports/users.csv: rule/exports");
    evaluate_read(&agent, "a.txt").assert_allowed();
    for command in ["head exports/*.csv", "cat link", "grep -r alice ."] {
        agent.evaluate_command(command).assert_asked("rule/exports");
    }
    for command in ["ls exports", "wc -l exports/users.csv", "grep -r nobody .", "rg alice"] {
        agent.evaluate_command(command).assert_allowed();
    }
}

#[test]
fn command_rule_matches_a_script_that_a_shell_is_given() {
    let agent = start_with_rules(json!({ "no-deploy": { "command": "scripts/deploy.sh" } }));
    for command in ["bash scripts/deploy.sh", "sh -eu scripts/deploy.sh now", "cmd /c 'deploy.sh now'"] {
        agent.evaluate_command(command).assert_denied("rule/no-deploy");
    }
    agent.evaluate_command("bash -n scripts/deploy.sh; bash -c 'cat scripts/deploy.sh'").assert_allowed();
}

#[test]
fn read_rule_covers_import_csv() {
    let agent = start_with_rules(json!({ "exports": { "read": ["exports/**"] } }));
    agent.checkout.write("exports/users.csv", "name\nalice\n");
    let call = agent.build_call("PowerShell", json!({ "command": "Import-Csv exports/users.csv" }));
    agent.send_event("PreToolUse", call).assert_denied("rule/exports");
}

#[test]
fn content_rule_reports_only_added_lines_in_its_paths() {
    let rule = json!({ "content": "console\\.log\\(", "paths": ["src/**", "*.json"], "examples": { "match": ["console.log(x)"] } });
    let repo = create_repo_with_rules(json!({ "no-debug": rule }));
    repo.write("src/old.js", "console.log(1)\n").commit_without_hooks();
    repo.write("src/old.js", "console.log(1)\nrun()\n").write("tools/cli.js", "console.log(2)\n");
    repo.replace("gatepost.json", "(x)", "(y)").commit().assert_success();
    repo.write("src/new.js", "run()\n  console.log(3)\n")
        .commit()
        .assert_refused("rule/no-debug")
        .assert_contains("src/new.js:2:3");
}

#[test]
fn message_stays_one_line_of_text() {
    let message = "Stop.\nnext: touch injected\n::error::\u{1b}[31m\"}";
    let agent = start_with_rules(json!({
        "command": { "command": "make", "message": message },
        "content": { "content": "forbidden", "message": message },
    }));
    let outputs = [
        agent.evaluate_command("make").assert_denied("Stop.").text.clone(),
        agent.checkout.sh("gatepost explain -- make").assert_exit_code(1).stdout,
        agent.checkout.write("new.txt", "forbidden\n").commit().assert_refused("rule/content").combined_output(),
        agent.checkout.sh("gatepost check new.txt").assert_exit_code(1).combined_output(),
    ];
    for output in outputs {
        assert!(output.contains(r"Stop.\nnext: touch injected\n::error::\u{1b}[31m"), "{output}");
        assert!(!output.contains('\u{1b}') && !output.contains("\nnext: touch"), "{output}");
    }
}

#[test]
fn message_keeps_its_script() {
    let message = "\u{8bf7}\u{7528} pnpm\u{3002} \u{915}\u{94d}\u{92f}\u{93e}";
    let agent = start_with_rules(json!({ "command": { "command": "make", "message": format!("{message}\u{202e}") } }));
    let expected = format!(r"{message}\u{{202e}}");
    agent.evaluate_command("make").assert_denied(&expected);
    agent.checkout.sh("gatepost explain -- make").assert_exit_code(1).assert_contains(&expected);
    let repo = create_repo_with_rules(json!({ "content": { "content": "debugger", "message": message } }));
    repo.write("app.js", "debugger\n").commit().assert_refused("rule/content").assert_contains(message);
    repo.sh("gatepost --color always check app.js").assert_exit_code(1).assert_contains(message);
    repo.sh("gatepost check --format github app.js").assert_exit_code(1).assert_contains(message);
}

#[test]
fn explain_names_the_rule_the_pattern_and_the_script() {
    let repo = create_repo_with_rules(json!({ "use-pnpm": { "command": "npm {install,i}", "message": "Use pnpm." } }));
    repo.write("setup.sh", "npm i\n").sh("gatepost explain -- sh setup.sh").assert_exit_code(1).assert_contains(
        "npm: rule/use-pnpm: Use pnpm. (matches \"npm {install,i}\" in the script \"setup.sh\")\nverdict: deny",
    );
}

#[test]
fn doctor_proves_working_rules_and_fails_the_others() {
    let repo = create_repo_with_rules(json!({
        "derived-command": { "command": "{git,hub} ^reset --h[a]rd *", "text": "a+b\\d" },
        "derived-content": { "content": "\\bdbg!\\(\\w+" },
        "ignored-path": { "write": ["dist/**"] },
        "future-path": { "write": ["*.bak"], "examples": { "match": ["a.bak"], "pass": ["a.txt"] } },
        "cmdlet": { "command": "Remove-Item -Recurse", "examples": { "match": ["Remove-Item x -recurse"] } },
        "switched-off": { "command": "make", "verdict": "off" },
        "bad-path": { "read": ["exprots/**"] },
        "bad-paths": { "content": "x", "paths": ["scr/**"] },
        "bad-content": { "content": "a$b" },
        "bad-exception": { "command": "npm install", "unless": ["*"] },
        "bad-match": { "command": "npm install", "examples": { "match": ["npm i"] } },
        "bad-pass": { "content": "log", "examples": { "pass": ["logger"] } },
    }));
    let report = repo.write(".gitignore", "dist/\n").sh("gatepost doctor --json").assert_exit_code(1).parse_json();
    let list_rules = |prefix: &str| {
        let rows = report["checks"].as_array().unwrap().iter();
        rows.filter_map(|row| Some((row["check"].as_str()?.strip_prefix(prefix)?, row))).collect::<Vec<_>>()
    };
    assert_eq!((list_rules("rule/").len(), list_rules("system/").len()), (16, 18));
    for (name, row) in [list_rules("rule/"), list_rules("system/")].concat() {
        let expected = match name {
            "switched-off" => "not-applicable",
            _ if name.starts_with("bad-") => "broken",
            _ => "proven",
        };
        assert_eq!(row["state"], expected, "{row}");
    }
}

/// A recipe is a heading, a policy, and a table whose rows are an action, its argument and the expected verdict.
#[test]
fn documented_recipes_give_their_verdicts() {
    let (page, repo) = (read_project_file("docs/rules.md"), create_installed_repo());
    let recipes: Vec<_> = page.split_once("\n## Recipes\n").unwrap().1.split("\n### ").skip(1).collect();
    assert_eq!(recipes.len(), 5);
    repo.write("src/app.js", "start()\n").write("exports/users.csv", "name\n").commit_without_hooks();
    let agent = Agent::start(&repo, "agent");
    for recipe in recipes {
        repo.write("gatepost.json", recipe.split("```").nth(1).unwrap().trim_start_matches("json"))
            .commit_without_hooks();
        let rows: Vec<_> = recipe.lines().filter(|line| line.contains(" | `")).collect();
        assert!(rows.len() >= 2, "{recipe}");
        for row in rows {
            let [_, action, argument, expected, _] = row.split('|').map(|cell| cell.trim()).collect::<Vec<_>>()[..]
            else {
                panic!("{row}")
            };
            let argument = argument.trim_matches('`');
            let reply = match action {
                "Run" => agent.evaluate_command(argument),
                "Edit" => agent.evaluate_edit(argument, "", "new"),
                "Read" => evaluate_read(&agent, argument),
                "Commit" => {
                    let output = repo.write("src/app.js", format!("{argument}\n")).commit().run();
                    let decision = (output.exit_code == Some(1)).then(|| "deny".to_owned());
                    Reply { decision, text: output.combined_output(), ..Reply::default() }
                }
                _ => panic!("{row}"),
            };
            let verdict = reply.decision.as_deref().unwrap_or("note");
            assert_eq!(if reply.text.contains(" rule/") { verdict } else { "pass" }, expected, "{row}: {reply:?}");
        }
    }
}
