//! Generates worktree states and tool calls, and reads a repository's state with git and the file system alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gatepost_fixtures::{Agent, Checkout, generate_numbered_lines};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

/// Each of these may be a file, a symbolic link, a directory or absent. `.env` and `data` are ignored.
const PATHS: [&str; 12] = [
    "a.txt",
    "b.txt",
    "src",
    "src/lib.rs",
    "src/deep/mod.rs",
    "notes.md",
    "drafts",
    "drafts/one.md",
    "link",
    ".env",
    "data",
    "data/dev.db",
];

/// In a template, `@P` and `@Q` are paths and `@N` is a unique word.
const FILE_COMMANDS: [&str; 16] = [
    "echo @N >> @P",
    "mkdir -p $(dirname @P) && echo @N > @P",
    "printf '\\0\\377@N\\r\\n' > @P",
    "sed -i 1d @P",
    "rm -rf @P",
    "mv @P @Q",
    "cp -R @P @Q",
    "chmod 700 @P",
    "rm -rf @P && ln -s a.txt @P",
    "rm -rf @P && mkdir -p -m 750 @P/empty && echo @N > @P/inner",
    "rm -rf @P && echo @N > @P",
    "git diff --name-only | xargs rm",
    "python3 -ISc \"open('@P', 'w').write('@N')\"",
    "python3 -ISc \"import os; os.replace('@P', '@Q')\"",
    "python3 -ISc \"import os; os.chmod('@P', 0o751)\"",
    // The size and the mtime stay the same.
    "python3 -ISc \"import os; s = os.stat('@P'); open('@P', 'r+').write('#'); os.utime('@P', ns=(0, s.st_mtime_ns))\"",
];

const GIT_COMMANDS: [&str; 28] = [
    "git add -A",
    "git add @P",
    "git add @P && echo @N >> @P",
    "git rm -rq --cached @P",
    "git mv @P @Q",
    "git commit -qam @N",
    "git add -A && git commit -qm @N",
    "git commit -q --amend -m @N",
    "git reset -q",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git checkout -q -- .",
    "git clean -qfdx -e .claude",
    "git stash -q -m @N",
    "git stash -qu -m @N",
    "git stash pop -q",
    "git stash clear",
    "git stash drop -q stash@{1}",
    "git tag -fam @N v1",
    "git tag -d v1",
    "git update-index --assume-unchanged @P",
    "git update-index --skip-worktree @P",
    "git add -N @P",
    "git switch -qc @N",
    "git switch -qf side",
    "git switch -q --detach",
    "git branch -qD side",
    "git merge -q side",
];

/// It has every kind of uncommitted work. `side` conflicts with `main`.
const SETUP_SCRIPT: &str = "
    git add -A && git commit -qm Base
    git switch -qc side && echo side >> src/deep/mod.rs && echo side > side.txt && git add -A && git commit -qm Side
    git switch -q main && echo main >> src/deep/mod.rs && git commit -qam Main
    echo stashed >> b.txt && git stash -q -m first && echo stashed >> a.txt && git stash -q -m second && git tag v1
    echo staged >> a.txt && git add a.txt && echo unstaged >> a.txt && echo modified >> src/lib.rs
    mkdir -p drafts/empty && mkdir -m 700 data && echo one > drafts/one.md && echo notes > notes.md
    ln -s notes.md link && echo secret > .env && chmod 600 .env && echo rows > data/dev.db
";

pub fn create_populated_repo(init_options: &str) -> Checkout {
    let repo = crate::create_environment().create_clone("repo", init_options);
    repo.write(".gitignore", ".env\n/data\n").write("src/lib.rs", generate_numbered_lines(30));
    repo.write("src/deep/mod.rs", "deep\n").sh(&format!("set -e{SETUP_SCRIPT}")).assert_success();
    repo.with_gatepost_installed()
}

pub fn generate_path() -> impl Strategy<Value = &'static str> {
    select(&PATHS[..])
}

pub fn generate_command() -> impl Strategy<Value = String> {
    let templates = prop_oneof![select(&FILE_COMMANDS[..]), select(&GIT_COMMANDS[..])];
    (templates, generate_path(), generate_path(), any::<u32>().no_shrink()).prop_map(
        |(template, first, second, word)| {
            template.replace("@N", &format!("w{word}")).replace("@P", first).replace("@Q", second)
        },
    )
}

/// A call that runs `command` from a script outside the worktree, so no gate can predict or refuse its effects.
pub fn build_opaque_call(agent: &Agent, command: &str) -> Value {
    agent.checkout.write(agent.checkout.environment.root.join("task.py"), format!("import os\nos.system({command:?})"));
    agent.build_call("Bash", json!({ "command": "python3 ../task.py" }))
}

/// Runs `command` in a call that [`build_opaque_call`] built. It may fail.
pub fn run_opaque_call(agent: &Agent, command: &str) {
    let reply = agent.perform_call(build_opaque_call(agent, command), || _ = agent.checkout.sh(command).run());
    assert_eq!(reply.decision, None, "{reply:?}");
}

/// The rows of `gatepost timeline`, oldest first.
pub fn read_timeline(repo: &Checkout, options: &str) -> Vec<Value> {
    let output = repo.sh(&format!("gatepost timeline --json -n 100000 {options}")).assert_success();
    output.parse_json().as_array().unwrap().clone()
}

#[derive(Clone, PartialEq)]
pub struct RepoState {
    files: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    /// One line for each index entry, branch, tag and stash entry, for HEAD and for a merge in progress.
    git_lines: BTreeSet<String>,
}

impl RepoState {
    pub fn read(repo: &Checkout) -> Self {
        let script = "git ls-files -v --stage; git show-ref --head --heads --tags; git symbolic-ref -q HEAD; \
                      git stash list --format='%gd %H %gs'; grep -s . .git/MERGE_HEAD .git/MERGE_MSG";
        let git_lines = repo.sh(script).run().stdout.lines().map(str::to_owned).collect();
        Self { files: repo.snapshot_files(&[".git/", ".claude"]), git_lines }
    }

    #[track_caller]
    pub fn assert_restored(&self, repo: &Checkout, context: &str) {
        let actual = Self::read(repo);
        let describe_file = |state: &Self, path| {
            state.files.get(path).map(|(mode, bytes)| format!("{mode:o} {}", bytes.escape_ascii()))
        };
        let paths: BTreeSet<_> = self.files.keys().chain(actual.files.keys()).collect();
        let files = paths.into_iter().filter(|path| self.files.get(*path) != actual.files.get(*path)).map(|path| {
            format!("{path:?}: expected {:?}, found {:?}", describe_file(self, path), describe_file(&actual, path))
        });
        let missing = self.git_lines.difference(&actual.git_lines).map(|line| format!("missing: {line}"));
        let extra = actual.git_lines.difference(&self.git_lines).map(|line| format!("unexpected: {line}"));
        let differences: Vec<_> = files.chain(missing).chain(extra).collect();
        assert!(differences.is_empty(), "{context}\n{}", differences.join("\n"));
    }
}
