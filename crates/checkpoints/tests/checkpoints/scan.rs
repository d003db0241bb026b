//! Which files a checkpoint copies.

use std::time::Instant;

use gatepost_checkpoints::recorder::{CallScope, CallStart, Recorder};
use gatepost_checkpoints::version::Exclusion;
use gatepost_core::paths::RepoPath;

use crate::test_repo::{build_call, with_repo};

/// Enough committed files that the first checkpoint consults the index, none of them with a racy entry.
const MANY_FILES: &str = "mkdir many; cd many; seq 200 | xargs touch; cd ..; touch -t 202001010000 a b many/*; \
                          git add .; git commit -qm Many";

#[test]
fn first_checkpoint_copies_edits_that_the_index_metadata_hides() {
    let edits = "echo B > b; touch -t 202001010001 b; git add b; sleep 0.02; printf '3\\n2\\n1\\n' > a; touch -t 202001010000 a";
    with_repo(&format!("{MANY_FILES}; {edits}"), |repo| {
        repo.assert_reverted("cat a b", &["rm a b; git reset -q; git prune"]);
    });
}

#[test]
fn first_checkpoint_copies_edits_that_a_clean_filter_hides() {
    let filter = "git config filter.lower.clean 'tr A-Z a-z'; echo 'b filter=lower' > .gitattributes; echo B > b";
    with_repo(&format!("{filter}; {MANY_FILES}"), |repo| repo.assert_reverted("cat b", &["rm b"]));
}

#[test]
fn first_checkpoint_keeps_converted_line_endings() {
    let endings = r"git config core.autocrlf true; printf '1\r\n2\n3\r\n' > a; printf 'b\r\n' > b";
    with_repo(&format!("{endings}; {MANY_FILES}"), |repo| {
        repo.assert_reverted("cat a b", &["rm a b"]);
        assert_eq!(repo.run("ls .git/gatepost/checkpoints/objects").lines().count(), 1);
    });
}

#[test]
fn unchanged_file_is_copied_once_its_commit_is_gone() {
    with_repo("echo work > a; git commit -qam Work; sleep 0.03", |repo| {
        repo.record("touch new");
        repo.run("git reset -q HEAD~; rm -r .git/logs .git/ORIG_HEAD; git prune");
        repo.assert_reverted("cat a", &["rm a"]);
    });
}

#[test]
fn file_that_a_timeout_left_out_is_copied_by_the_next_checkpoint() {
    with_repo("echo work > new; sleep 0.03", |repo| {
        let opened = repo.open();
        let mut recorder = Recorder::open(&opened, opened.location().worktree().unwrap(), Instant::now()).unwrap();
        recorder.flush_calls().unwrap();
        let path = RepoPath::new("new");
        assert_eq!(recorder.commit().unwrap().coverage.list_unsaved(&path), [(&path, Exclusion::Pending)]);
        repo.assert_reverted("cat new", &["rm new"]);
    });
}

#[test]
fn file_that_had_no_copy_does_not_count_as_created() {
    with_repo("dd if=/dev/null of=large bs=1048576 seek=33", |repo| {
        let record = repo.record("echo rest > large");
        assert!(repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.0.read("large"), "rest\n");
    });
}

#[test]
fn tracked_files_in_a_cache_directory_are_covered() {
    let setup = "mkdir -p node_modules staged/node_modules untracked/node_modules; touch node_modules/a staged/node_modules/a; \
                 git add node_modules; git commit -qm Vendor; git add staged; echo work | tee node_modules/a staged/*/a";
    with_repo(setup, |repo| {
        let exclusions = repo.start_call(build_call("one")).new_exclusions;
        assert_eq!(exclusions, [(RepoPath::new("untracked/node_modules"), Exclusion::Cache)]);
        repo.assert_reverted("cat node_modules/a staged/*/a", &["rm -r node_modules staged"]);
    });
}

#[test]
fn empty_object_that_a_power_loss_left_is_written_again() {
    with_repo("echo work > new", |repo| {
        repo.run("mkdir -p .git/gatepost/checkpoints/objects; touch .git/gatepost/checkpoints/objects/$(git hash-object new)");
        repo.assert_reverted("cat new", &["rm new"]);
    });
}

#[test]
fn object_with_other_content_is_never_restored() {
    with_repo("echo first > a; echo second > b", |repo| {
        let [first, second] = ["a", "b"].map(|name| repo.run(&format!("git hash-object {name}")));
        let record = repo.record("echo call > a");
        repo.run(&format!("cd .git/gatepost/checkpoints/objects; cp {} {}", second.trim(), first.trim()));
        assert!(repo.undo(&[&record]).has_conflicts());
        assert_eq!(repo.0.read("a"), "call\n");
    });
}

#[test]
fn each_uncommitted_version_is_copied() {
    with_repo("echo first > a; ln -s first link", |repo| {
        repo.record("echo second > a; ln -sf second link");
        repo.assert_reverted("cat a; readlink link", &["rm a link"]);
    });
}

#[test]
fn content_that_differs_from_the_committed_lfs_pointer_is_copied() {
    let pointer = r"printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 0 > a";
    with_repo(&format!("{pointer}; git commit -qam Pointer; echo work > a"), |repo| {
        repo.assert_reverted("cat a", &["rm a"]);
    });
}

#[test]
fn empty_read_only_file_and_empty_private_directory_are_covered() {
    with_repo("touch marker; chmod 444 marker; mkdir -m 700 .private", |repo| {
        repo.assert_reverted("ls -A", &["rm -f marker", "rmdir .private", "touch new; chmod 444 new"]);
    });
}

#[test]
fn intact_object_is_not_compressed_again() {
    with_repo("printf aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa > new", |repo| {
        let path = format!(".git/gatepost/checkpoints/objects/{}", repo.run("git hash-object new").trim());
        // An LZ4 block with 30 literals, which the compressor would not produce.
        let object = [&[30, 0, 0, 0, 0xf0, 15][..], &[b'a'; 30]].concat();
        repo.0.write(&path, &object);
        repo.assert_reverted("cat new", &["rm new"]);
        assert_eq!(std::fs::read(repo.0.path(path)).unwrap(), object);
    });
}

#[test]
fn tracked_files_that_match_the_policy_caches_are_covered() {
    let setup = r#"echo '{"caches": ["*.local"]}' > gatepost.json; touch committed.local staged.local untracked.local;
                   git add -f gatepost.json committed.local; git commit -qm Caches; git add -f staged.local"#;
    with_repo(setup, |repo| {
        let exclusions = repo.start_call(build_call("one")).new_exclusions;
        assert_eq!(exclusions, [(RepoPath::new("untracked.local"), Exclusion::Cache)]);
    });
}

#[test]
fn predicted_path_is_not_read_through_a_symbolic_link() {
    with_repo("mkdir directory; echo work > directory/file", |repo| {
        let predicted_paths = [RepoPath::new("directory/file")].into();
        let edit = CallStart { scope: CallScope::PredictedPaths, predicted_paths, ..build_call("one") };
        let record = repo.record_call(edit, "mv directory ../outside; ln -s ../outside directory");
        assert_eq!(Vec::from_iter(record.changes.files.iter().map(|change| &change.after)), [&None]);
    });
}
