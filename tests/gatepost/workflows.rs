//! Every way to commit, in every kind of repository.

use std::cell::Cell;

use gatepost_fixtures::{Agent, Checkout, check_property};
use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::sample::Index;

use crate::collision::SAME_LINES;
use crate::{LEAK, MARKER, TEMPORARY, create_environment, create_installed_repo, create_repo, generate_token};

#[test]
fn commit_checks_index_instead_of_worktree() {
    let (repo, (line, _)) = (create_installed_repo(), generate_token(1));
    repo.write("a.txt", "clean\n").sh("git add a.txt").assert_success();
    repo.write("a.txt", &line).sh("git commit -qm Clean").assert_success();
    repo.sh("git add a.txt && echo clean again > a.txt && git commit -m Staged").assert_refused(LEAK);
    assert_eq!(repo.read("a.txt"), "clean again\n");
}

#[test]
fn commit_with_temporary_index_checks_that_index() {
    let (repo, (line, _)) = (create_installed_repo(), generate_token(2));
    repo.write("a.txt", line).write("b.txt", "fine\n");
    for options in ["-a", "a.txt", "--only a.txt", "--include a.txt", "--amend -a"] {
        repo.sh(&format!("git commit -m Change {options}")).assert_refused(LEAK);
    }
    repo.sh("git add a.txt && git commit -qm Other --only b.txt").assert_success();
}

#[test]
fn intent_to_add_file_is_not_checked_until_committed() {
    let (repo, (line, _)) = (create_installed_repo(), generate_token(3));
    repo.write("aux/c.txt", &line)
        .write("b.txt", "fine\n")
        .sh("git add -N aux && git add b.txt && git commit -qm Other")
        .assert_success();
    assert_eq!(repo.read("aux/c.txt"), line);
    repo.sh("git commit -am All").assert_refused(LEAK);
}

#[test]
fn orphan_commit_is_compared_with_empty_tree() {
    let repo = create_installed_repo();
    repo.write("a.rs", MARKER)
        .commit_without_hooks()
        .sh("git checkout -q --orphan new && git commit -m Orphan")
        .assert_refused(TEMPORARY);
    repo.sh("git rm -qf a.rs && git commit -qm Orphan").assert_success();
}

#[test]
fn merge_checks_only_lines_absent_from_all_parents() {
    let repo = create_installed_repo();
    let (one, two) = (repo.add_worktree("one"), repo.add_worktree("two"));
    two.write("old.rs", MARKER).commit_without_hooks();
    repo.replace("a.txt", "line 2.\n", MARKER).commit_without_hooks();
    one.replace("a.txt", "line 20.", "twenty").commit().assert_success();
    one.sh("git merge -q main two -m Octopus && git reset -q --hard HEAD^ && git merge -q --squash main && git commit -qm Squash").as_agent().assert_success();
    one.sh("git reset -q --hard HEAD^ && git merge -q --no-commit main").assert_success();
    one.replace("a.txt", "line 9.\n", &generate_token(4).0)
        .commit()
        .assert_refused(LEAK)
        .assert_not_contains(TEMPORARY);
}

#[test]
fn conflicted_rebase_checks_only_resolution() {
    let repo = create_installed_repo();
    let topic = repo.add_worktree("topic");
    topic.write("old.rs", MARKER).replace("a.txt", "line 5.", "theirs").commit_without_hooks();
    repo.replace("a.txt", "line 5.", "ours").commit().assert_success();
    topic.sh("git rebase main").assert_exit_code(1);
    topic.write("a.txt", generate_token(5).0).commit().assert_refused(LEAK).assert_not_contains(TEMPORARY);
    topic.write("a.txt", "resolved\n").commit().assert_success();
    topic.sh("git rebase --continue").assert_success();
}

#[test]
fn commit_scans_only_regular_files_among_special_entries() {
    let repo = create_installed_repo();
    repo.write("../outside.txt", generate_token(6).0);
    repo.sh("ln -s ../outside.txt link && git submodule -q add ../repo.git module && git rm -q a.txt b.txt")
        .assert_success();
    repo.write("a.txt/inside", "a directory now\n")
        .sh("git add -A && gatepost check --staged")
        .assert_success()
        .assert_contains("1 link, 1 submodule");
    repo.commit().assert_success();
    repo.sh("rm link && cp ../outside.txt link").assert_success();
    repo.commit().assert_refused(LEAK);
}

#[test]
fn concurrent_commits_in_two_worktrees_preserve_unstaged_edits() {
    let repo = create_installed_repo();
    let both = [repo.add_worktree("one"), repo.add_worktree("two")];
    let commits = both.each_ref().map(|worktree| {
        worktree.sh("echo staged > a.txt && git add a.txt && pwd > a.txt && git commit -qm Half").spawn()
    });
    for (mut commit, worktree) in commits.into_iter().zip(&both) {
        assert!(commit.wait().unwrap().success());
        assert_eq!(worktree.read("a.txt").trim(), worktree.root.to_str().unwrap());
    }
    repo.sh("git rev-parse -q --verify refs/stash").assert_exit_code(1);
}

/// Asserts that every gate gives the same verdicts as in a plain repository. `a.txt` must be checked out.
fn assert_all_gates_work(repo: &Checkout) {
    repo.clone().with_gatepost_installed().sh("git switch -qc feat").assert_success();
    repo.replace("a.txt", "line 9.\n", &generate_token(7).0)
        .sh("git commit -am Key")
        .as_agent()
        .assert_refused(LEAK)
        .assert_contains("a.txt:9");
    repo.sh("git commit -qnam Key && git push origin feat").assert_refused(LEAK);
    repo.sh("git reset -q --hard HEAD^").assert_success();
    repo.replace("a.txt", "line 9.", "fine")
        .sh("git commit -qam Fine && git push -q origin feat")
        .assert_success()
        .assert_no_output();
    repo.sh("git commit -q --amend -m Reworded && git push -qf origin feat && gatepost check --all").assert_success();
    repo.sh("git push origin feat:main").assert_refused("push/protected-ref");

    let peer = repo.add_worktree("peer");
    if !repo.path(".git").is_dir() {
        peer.clone()
            .with_gatepost_installed()
            .sh("mkdir -p .claude && cp \"$FROM\"/.claude/settings.local.json .claude")
            .env("FROM", &repo.root)
            .assert_success();
    }
    let (first, second) = (Agent::start(&peer, "first"), Agent::start(repo, "second"));
    first.edit_file("a.txt", "line 5.", "five").assert_allowed();
    second.evaluate_edit("a.txt", "line 5.", "mine").assert_denied(SAME_LINES).assert_contains("branch \"peer\"");
}

#[test]
fn sha256_and_reftable_repositories_get_the_same_verdicts() {
    assert_all_gates_work(&create_environment().create_clone("repo", "--object-format=sha256"));
    if create_environment().get_git_version() >= (2, 45) {
        assert_all_gates_work(&create_environment().create_clone("repo", "--ref-format=reftable"));
    }
}

#[test]
fn every_form_of_index_and_many_packs_get_the_same_verdicts() {
    let setups = [
        "git config core.splitIndex true && git update-index --split-index",
        "git config feature.manyFiles true && git update-index --index-version 4",
        "git sparse-checkout set --sparse-index kept && test ! -e far",
        "git config extensions.worktreeConfig true && git config --worktree user.name Other",
        "for n in $(seq 40); do echo $n > n.txt; git add n.txt; git commit -qm $n; git repack -qd; done; git pack-refs --all",
    ];
    for setup in setups {
        let repo = create_repo();
        repo.write("far/deep/x.txt", "x\n")
            .write("kept/y.txt", "y\n")
            .commit_without_hooks()
            .sh(setup)
            .assert_success();
        assert_all_gates_work(&repo);
    }
}

#[test]
fn partial_shallow_and_bare_clones_and_submodules_get_the_same_verdicts() {
    let clones = [
        "git clone -q --filter=blob:none \"$URL\" work",
        "git clone -q --filter=tree:0 \"$URL\" work",
        "git clone -q --depth=1 --no-single-branch \"$URL\" work",
        "git clone -q --bare \"$URL\" bare.git && cd bare.git && git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*' \
         && git fetch -q && git worktree add -q ../work main",
        "git init -q outer && git -C outer submodule -q add \"$URL\" inner && ln -s outer/inner work",
    ];
    for clone in clones {
        let origin = create_repo();
        origin
            .write("c.txt", "second commit\n")
            .commit_without_hooks()
            .sh("git push -q && git -C ../repo.git config uploadpack.allowFilter true")
            .assert_success();
        let environment = &origin.environment;
        environment
            .create_directory("")
            .sh(clone)
            .env("URL", format!("file://{}/repo.git", environment.root.display()))
            .assert_success();
        assert_all_gates_work(&environment.create_directory(environment.root.join("work").canonicalize().unwrap()));
    }
}

#[test]
fn partial_clone_fetches_base_blob_or_scans_whole_file() {
    let origin = create_repo();
    origin.write("c.rs", MARKER).commit_without_hooks().write("c.rs", format!("{MARKER}more\n")).commit_without_hooks();
    origin.sh("git config uploadpack.allowFilter true && for name in one two; do git clone -q --filter=blob:none \"file://$PWD\" ../$name; done").assert_success();
    origin.sh("cd ../one && gatepost check --range HEAD^..HEAD").assert_success();
    origin
        .sh("cd ../two && git remote set-url origin ../gone && gatepost check --range HEAD^..HEAD")
        .assert_refused(TEMPORARY);
}

#[test]
fn another_users_repository_gets_the_same_verdicts_or_gits_own_error() {
    let repo = create_repo();
    // Only root can change a directory's owner.
    if repo.sh("chown -R 12345 .").run().exit_code == Some(0) {
        repo.sh("gatepost check --range HEAD..HEAD")
            .assert_exit_code(2)
            .assert_contains("dubious ownership")
            .assert_not_contains("nothing to scan");
        repo.sh("git config --global safe.directory '*'").assert_success();
    }
    repo.write("big.txt", "text\n".repeat(4 << 20))
        .commit_without_hooks()
        .write("big.txt", "text\n".repeat(4 << 20) + &generate_token(8).0);
    repo.sh("git add big.txt && gatepost-leaks --staged").assert_refused(LEAK);
    repo.sh("git reset -q --hard origin/main").assert_success();
    assert_all_gates_work(&repo);
}

#[test]
fn reported_lines_match_git_diff_on_generated_edits() {
    let (repo, compared_count) = (create_repo(), Cell::new(0));
    let edits = vec((any::<Index>(), 0..3_usize, 0..4_usize), 1..6);
    check_property(25, (0..30_usize, edits), |(line_count, edits)| {
        let mut unique_lines = (0..).map(|number| format!("\u{e9} {number}\n"));
        let mut lines: Vec<_> = unique_lines.by_ref().take(line_count).collect();
        repo.write("f.txt", lines.concat()).sh("git add f.txt && git commit -q --allow-empty -m Base").assert_success();
        for (position, removed_count, added_count) in edits {
            let start = position.index(lines.len() + 1);
            lines.splice(start..(start + removed_count).min(lines.len()), unique_lines.by_ref().take(added_count));
        }
        let report = repo
            .write("f.txt", lines.concat())
            .sh("git add f.txt && gatepost-ascii --staged --json")
            .run()
            .parse_json();
        let reported_lines: Vec<_> = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| lines[finding["line"].as_u64().unwrap() as usize - 1].clone())
            .collect();
        assert_eq!(
            reported_lines.concat(),
            repo.sh("git diff --cached -U0 | sed -n '/^+[^+]/s/.//p'").assert_success().stdout
        );
        compared_count.update(|count| count + reported_lines.len());
    });
    assert!(compared_count.get() > 50, "{compared_count:?}");
}
