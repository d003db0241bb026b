//! The commands and files in the documentation work exactly as printed.
//!
//! Each line of an `sh` block must exit 0, unless its comment starts with "exit 1". In a `console` block, the lines
//! after a `$` command must be in its output. A `json` block becomes the policy or the plan for the later blocks.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::create_repo;
use crate::distribution::{PROJECT_ROOT, read_project_file};

/// Commands about the project itself, which `.ci/run` and `dist/test` cover.
const SKIPPED_COMMAND_PREFIXES: [&str; 4] = ["cargo ", "dist/", "bench/", "GATEPOST_TEST_"];
const SESSION_ID: &str = "3744c6a7";

fn list_pages() -> Vec<String> {
    let docs = std::fs::read_dir(format!("{PROJECT_ROOT}/docs"))
        .unwrap()
        .map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    docs.chain(["README.md", "ARCHITECTURE.md"].map(str::to_owned)).collect()
}

/// Creates a clone with the files and state that the examples of `page` refer to.
fn create_example_repo(page: &str) -> (Checkout, Option<Agent>) {
    let repo = create_repo();
    repo.write("src/parser.rs", "fn parse() {}\n")
        .commit_without_hooks()
        .write("Cargo.toml", "")
        .commit_without_hooks();
    repo.write("../tools/README", "").sh("git push -q && git clone -q . ../app").assert_success();
    ["npm", "cargo", "claude"]
        .iter()
        .for_each(|tool| _ = repo.write_executable(&format!("../tools/{tool}"), "#!/bin/sh\n"));
    match page {
        "README.md" => {
            repo.write("notes.md", "The parser\nWait \u{2014} then go\n").sh("git add notes.md").assert_success();
            return (repo, None);
        }
        "docs/worktrees.md" | "docs/transcripts.md" => {
            let transcript = json!({ "cwd": repo.path("gone") }).to_string();
            let file = repo.environment.home().join(format!(".claude/projects/gone/{SESSION_ID}.jsonl"));
            repo.write(&file, transcript)
                .write("new.txt", "work\n")
                .sh("touch -d 2001-01-01 \"$F\"")
                .env("F", file)
                .assert_success();
            return (repo, None);
        }
        _ => {}
    }
    let repo = repo.with_gatepost_installed();
    let agent = Agent::start(&repo, SESSION_ID);
    agent.write_file("scratch.txt", "work\n");
    agent.run_command("rm scratch.txt");
    agent.evaluate_command("git commit --no-verify");
    repo.write("plan.json", r#"{"steps": [{"id": "client"}]}"#);
    repo.sh(r#"sed -i 's/"id":"[0-9a-f]\{10\}"/"id":"9ba32c276e"/' .git/gatepost/log.jsonl"#).assert_success();
    (repo, Some(agent))
}

/// Runs the examples of `page`, and returns the number of commands run.
fn run_page_examples(page: &str) -> usize {
    let text = read_project_file(page);
    let blocks: Vec<_> = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
    if !blocks.iter().any(|(language, _)| ["sh", "console", "json"].contains(language)) {
        return 0;
    }
    let ((repo, _agent), mut count) = (create_example_repo(page), 0);
    let mut run = |line: &str| {
        count += 1;
        repo.sh(&format!("PATH=\"$PWD/../tools:$PATH\"; {line}")).run()
    };
    for (language, block) in blocks {
        match language {
            "json" if block.contains("\"steps\"") => {
                _ = repo.write("plan.json", block).sh("gatepost plan check plan.json").assert_exit_code(1)
            }
            "json" => _ = repo.write("gatepost.json", block).sh("gatepost config").assert_success(),
            "sh" => {
                for line in
                    block.lines().filter(|line| !SKIPPED_COMMAND_PREFIXES.iter().any(|prefix| line.starts_with(prefix)))
                {
                    let output = run(line);
                    assert_eq!(output.exit_code, Some(i32::from(line.contains("# exit 1"))), "{page}: {output}");
                }
            }
            "console" => {
                for example in format!("\n{block}").split("\n$ ").skip(1) {
                    let output = run(example.lines().next().unwrap());
                    example
                        .lines()
                        .skip(1)
                        .filter(|line| *line != "...")
                        .for_each(|line| _ = output.assert_contains(line));
                }
            }
            _ => {}
        }
    }
    count
}

#[test]
fn documented_examples_run() {
    let count: usize = list_pages().iter().map(|page| run_page_examples(page)).sum();
    assert!(count > 50, "{count}");
}

#[test]
fn readme_lists_every_page() {
    let readme = read_project_file("README.md");
    for page in &list_pages() {
        assert!(page == "README.md" || readme.contains(&format!("({page})")), "{page}");
    }
}

#[test]
fn links_resolve() {
    for page in &list_pages() {
        let text = read_project_file(page);
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let directory = if page.starts_with("docs/") { "docs/" } else { "" };
            let target = if file.is_empty() { text.clone() } else { read_project_file(&format!("{directory}{file}")) };
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ','], "")
            };
            assert!(
                heading.is_empty() || target.lines().any(|line| line.starts_with('#') && anchor(line) == heading),
                "{page}: {link}"
            );
        }
    }
}
