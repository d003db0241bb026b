//! Git is the oracle for what a ref holds in the reftable format.

use gatepost_fixtures::{TestEnvironment, generate_values};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use proptest::prelude::*;

/// Generates input for `git update-ref --stdin` that applies `action` to `count` of `names`.
fn generate_transaction(names: &[String], count: usize, action: &'static str) -> impl Strategy<Value = String> + use<> {
    let targets: &[&str] = if action == "delete" { &[""] } else { &[" HEAD", " HEAD~"] };
    let shuffled_names = Just(names.to_vec()).prop_shuffle();
    (shuffled_names, prop::collection::vec(prop::sample::select(targets), count)).prop_map(move |(names, targets)| {
        std::iter::zip(names, targets).map(|(name, target)| format!("{action} {name}{target}\n")).collect::<String>()
    })
}

#[test]
fn reftable_lookup_matches_git_without_running_git() {
    let environment = TestEnvironment::new("unused");
    if environment.get_git_version() < (2, 45) {
        return;
    }
    let names: Vec<_> = (0..1500).map(|number| format!("refs/heads/topic/{number}")).collect();
    let strategy = [(1000, "update"), (40, "delete"), (3, "update"), (1, "delete")]
        .map(|(count, action)| generate_transaction(&names, count, action));
    let formats = [("sha1", 4096), ("sha256", 256)];
    for ((hash, block_size), transactions) in std::iter::zip(formats, generate_values(2, strategy)) {
        let clone = environment.create_clone(hash, &format!("--ref-format=reftable --object-format={hash}"));
        clone
            .sh(&format!(
                "git config reftable.blockSize {block_size} && git tag -am Tag v1 && git commit -qm Next --allow-empty"
            ))
            .assert_success();
        let linked = clone.add_worktree(&format!("linked-{hash}"));
        for transaction in transactions {
            clone.sh("git update-ref --stdin").input(transaction).assert_success();
        }
        linked.sh("git switch -q --detach HEAD~").assert_success();
        let expected = clone.sh("git for-each-ref --format='%(refname) %(objectname)'").assert_success().stdout;
        let detached = linked.sh("git rev-parse HEAD").assert_success().stdout;
        let repo = Repo::open(Location::discover_or_fail(Some(&clone.root)).unwrap()).unwrap();
        // Without `.git/refs`, git no longer recognizes the directory as a repository.
        clone.sh("rm -r .git/refs").assert_success();
        let mut queried_names: Vec<_> =
            names.iter().map(String::as_str).chain(["refs/heads/a", "refs/tags/z"]).collect();
        queried_names.extend(expected.lines().filter_map(|line| line.split(' ').next()));
        queried_names.sort_unstable();
        queried_names.dedup();
        let actual = queried_names
            .iter()
            .filter_map(|name| Some(format!("{name} {}\n", repo.resolve_ref(name.as_bytes()).unwrap()?)));
        assert_eq!(actual.collect::<String>(), expected);
        let heads: Vec<_> =
            repo.worktrees().unwrap().iter().map(|worktree| repo.read_head(&worktree.id).unwrap()).collect();
        assert_eq!((heads[0].branch.clone(), &heads[1].branch), (Some("main".into()), &None));
        assert_eq!(heads[1].commit.unwrap().to_string(), detached.trim());
    }
}
