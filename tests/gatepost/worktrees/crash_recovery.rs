//! For any worktree state and kill point, every byte and commit is either preserved or restored by `gatepost undo`.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use gatepost_fixtures::Checkout;

use super::build_command_with_git_shim;
use crate::create_environment;

const SETUP_SCRIPT: &str = "git init -q && mkdir d e && echo 1 | tee a b c d/f e/f s h && ln -s a l && printf '.env\\nout\\n' > .gitignore \
                     && git add . && git commit -qm Start && git worktree add -q ../work";

/// Changes that leave a worktree clean and landed.
const HIDDEN_CHANGES: [&str; 5] = [
    "echo secret > .env && chmod 600 .env",
    "mkdir -p out/deep && printf '\\0\\377' > \"out/deep/$(printf 'odd\\n\\377')\" && ln -s ../../outside out/link",
    "git switch -q --detach && git commit -qm Detour --allow-empty && git switch -q -",
    "git commit -qm Dropped --allow-empty && git reset -q --soft @~",
    "git update-ref refs/worktree/own $(git commit-tree -p @ -m Own @^{tree})",
];
const COMMITS: [&str; 2] = [
    "echo 2 > new && git add new && git commit -qm New",
    "git switch -q --detach && git commit -qm Alone --allow-empty",
];
const CHANGES: [&str; 9] = [
    "echo staged > a && git add a && echo unstaged > a",
    "rm b",
    "git mv c renamed && chmod +x renamed",
    "mkdir -p u/v && echo untracked > 'u/v/w x'",
    "rm -r d && ln -s ../outside d",
    "git rm -qr e && echo file > e && git add e",
    "echo gone > s && git add s && rm s && mkdir s && echo directory > s/t",
    "ln -sf b l && git add l && ln -sf c l",
    "git rm -q --cached h",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Prune,
    Remove,
    Rescue,
}

struct CrashCase {
    action: Action,
    repo: Checkout,
    /// The checkout that the command removes or cleans.
    target: Checkout,
    script: String,
    files: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    index: String,
    commits: String,
}

/// Excludes git's own files and the temporary files of interrupted writes.
fn snapshot_worktree_files(checkout: &Checkout) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    checkout.snapshot_files(&[".git", ".gatepost-partial-"])
}

impl CrashCase {
    fn generate(action: Action, rng: &mut Rng) -> Self {
        let repo = create_environment().create_directory("repo");
        repo.environment.create_directory("outside").write("f", "beyond the link");
        repo.sh(SETUP_SCRIPT).assert_success();
        let target = if action == Action::Rescue { repo.clone() } else { repo.environment.create_directory("work") };
        let visible = if action == Action::Prune { Vec::new() } else { [&COMMITS[..], &CHANGES].concat() };
        let mut steps: Vec<_> = HIDDEN_CHANGES.into_iter().chain(visible).filter(|_| rng.bool()).collect();
        steps.push(if action == Action::Prune { ":" } else { "echo always > always" });
        let script = steps.join(" && ");
        let listing = target
            .sh(&format!("{script} && git ls-files --stage && echo && git rev-list --all --reflog"))
            .assert_success()
            .stdout;
        let (index, commits) =
            listing.split_once("\n\n").map(|(index, commits)| (format!("{index}\n"), commits.to_owned())).unwrap();
        Self { action, files: snapshot_worktree_files(&target), repo, target, script, index, commits }
    }

    fn get_command(&self) -> &'static str {
        match self.action {
            Action::Prune => "gatepost worktree prune --apply --idle-hours 0",
            Action::Remove => "gatepost worktree remove work --discard",
            Action::Rescue => "gatepost worktree rescue saved",
        }
    }

    fn is_intact_in(&self, checkout: &Checkout, is_expected: impl Fn(&PathBuf) -> bool) -> bool {
        let (mut actual, mut expected) = (snapshot_worktree_files(checkout), self.files.clone());
        for files in [&mut actual, &mut expected] {
            files.retain(|path, _| is_expected(path));
        }
        actual == expected && checkout.sh("git ls-files --stage").run().stdout == self.index
    }

    #[track_caller]
    fn assert_nothing_is_lost(&self, description: &str) {
        let undo_output = self.repo.sh("gatepost undo").run();
        let context = format!("{:?} {description}, after: {}\n{undo_output}", self.action, self.script);
        assert!(self.target.root.exists() && self.is_intact_in(&self.target, |_| true), "{context}");
        let reachable = self.target.sh("git rev-list --all --reflog --ignore-missing refs/worktree/own").run().stdout;
        assert!(self.commits.lines().all(|commit| reachable.contains(commit)), "{context}");
        assert_eq!(self.repo.read("../outside/f"), "beyond the link", "{context}");
    }

    /// Asserts the state after a run that was not killed.
    #[track_caller]
    fn assert_completed(&self) {
        if self.action == Action::Rescue {
            self.repo.sh("git status --short").assert_success().assert_no_output();
            let is_moved = |path: &PathBuf| !path.starts_with("out") && !path.ends_with(".env");
            assert!(
                self.is_intact_in(&self.repo.environment.create_directory("repo-saved"), is_moved),
                "{}",
                self.script
            );
        } else {
            assert!(!self.target.root.exists(), "{}", self.script);
        }
    }
}

fn kill_at_each_git_call(action: Action) {
    let mut rng = Rng::with_seed(action as u64);
    let mut completed_count = 0;
    // Cases make different numbers of git calls, so continue past the first that completes.
    for step in 1.. {
        let case = CrashCase::generate(action, &mut rng);
        let first = if rng.bool() { "\"$GIT\" \"$@\";" } else { "" };
        let kill = format!(
            "read calls < $TEST_ROOT/calls; echo $((calls + 1)) > $TEST_ROOT/calls\n[ $calls = {step} ] && {{ {first} kill -9 $PPID; exit; }}"
        );
        case.repo.write("../calls", "1\n");
        let output = build_command_with_git_shim(&case.repo, &kill, case.get_command()).run();
        if output.exit_code.is_some() {
            assert_eq!(output.exit_code, Some(0), "{}: {output}", case.script);
            case.assert_completed();
            completed_count += 1;
        }
        case.assert_nothing_is_lost(&format!("killed at call {step} {first}"));
        if completed_count == 3 {
            return assert!(step > 10);
        }
    }
}

#[test]
fn prune_killed_at_any_git_call_loses_nothing() {
    kill_at_each_git_call(Action::Prune);
}

#[test]
fn remove_killed_at_any_git_call_loses_nothing() {
    kill_at_each_git_call(Action::Remove);
}

#[test]
fn rescue_killed_at_any_git_call_loses_nothing() {
    kill_at_each_git_call(Action::Rescue);
}

#[test]
fn git_killed_during_deletion_loses_nothing() {
    let mut rng = Rng::with_seed(3);
    for action in [Action::Prune, Action::Remove].repeat(6) {
        let case = CrashCase::generate(action, &mut rng);
        // Git deletes the worktree directory first, then its administrative directory.
        let (delete_prefix, names) = match rng.u8(..3) {
            0 => {
                ("rm -rf ../work; cd .git/worktrees/work", &["HEAD", "index", "logs", "gatepost", "gitdir", "refs"][..])
            }
            _ => ("cd ../work", &[".git", ".env", ".gitignore", "a", "b", "d", "e", "l", "out", "s", "u"][..]),
        };
        let names: Vec<_> = names.iter().copied().filter(|_| rng.bool()).collect();
        let delete = format!("{delete_prefix} && rm -rf {}", names.join(" "));
        let kill = format!(r#"[ "$1 $2" = "worktree remove" ] && {{ {delete}; kill -9 $PPID; exit; }}"#);
        assert_eq!(build_command_with_git_shim(&case.repo, &kill, case.get_command()).run().exit_code, None);
        case.assert_nothing_is_lost(&delete);
    }
}

#[test]
fn command_killed_between_git_calls_loses_nothing() {
    let mut rng = Rng::with_seed(4);
    for action in [Action::Prune, Action::Remove, Action::Rescue].repeat(5) {
        let (case, delay) = (CrashCase::generate(action, &mut rng), Duration::from_micros(rng.u64(..8_000)));
        let mut command = case.repo.sh(&format!("exec {}", case.get_command()));
        command.command.process_group(0);
        let mut child = command.spawn();
        // Measure `delay` from the start of the snapshot or the deletion, to be independent of machine load.
        let waits_for_deletion = rng.u8(..3) > 0;
        let has_started = || match action {
            _ if !waits_for_deletion => case.repo.path(".git/gatepost/snapshots").exists(),
            Action::Rescue => !case.repo.path("always").exists(),
            Action::Prune | Action::Remove => case.repo.path(".git/gatepost/snapshots/1/removing").exists(),
        };
        while !has_started() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(delay);
        child.kill().unwrap();
        child.wait().unwrap();
        // Wait for the git child process, which outlives the killed command.
        while is_process_group_running(child.id()) {
            std::thread::sleep(Duration::from_millis(5));
        }
        assert!(case.repo.path(".git/gatepost/snapshots").exists(), "{}", case.script);
        case.assert_nothing_is_lost(&format!("killed after {delay:?}"));
    }
}

fn is_process_group_running(group: u32) -> bool {
    let stats =
        std::fs::read_dir("/proc").unwrap().flatten().map(|entry| std::fs::read_to_string(entry.path().join("stat")));
    stats.flatten().any(|stat| {
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
        fields[0] != "Z" && fields.get(2) == Some(&group.to_string().as_str())
    })
}
