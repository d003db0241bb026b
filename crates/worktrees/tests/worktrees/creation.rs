use std::path::PathBuf;

use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_policy::Globs;
use gatepost_verdict::Actor;
use gatepost_worktrees::Worktrees;
use gatepost_worktrees::blocker::BlockerReason;
use gatepost_worktrees::create::{CreateRequest, Name};

use crate::open_repo;

/// Returns the root of the new worktree, or the reasons for the refusal.
fn create_worktree(checkout: &Checkout, name: &str, branch: Option<&str>) -> Result<PathBuf, Vec<BlockerReason>> {
    let (repo, effective_policy) = open_repo(checkout);
    let request = CreateRequest {
        name: name.parse().unwrap(),
        base: None,
        branch: branch.map(|branch| branch.parse().unwrap()),
        scope: Globs::default(),
        task: None,
        is_offline: true,
        reuse_after: None,
    };
    Worktrees::new(&repo, &effective_policy, Actor::Person)
        .create(&request)
        .map(|created| created.worktree.root)
        .map_err(|refusal| refusal.0.iter().map(|blocker| blocker.reason).collect())
}

#[test]
fn invalid_branch_name_is_rejected() {
    for name in [".", "..", "../up", "-f", "a b", "HEAD", "", "@", "a.lock", "a/"] {
        assert!(name.parse::<Name>().is_err(), "{name:?}");
    }
}

#[test]
fn valid_branch_name_is_accepted_unchanged() {
    for name in ["one", "fix/one", "v1.2", "caf\u{e9}", "a-"] {
        assert_eq!(name.parse::<Name>().unwrap().as_str(), name);
    }
}

#[test]
fn taken_branch_directory_or_name_creates_nothing() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        repo.sh("git branch old && mkdir ../repo-there").assert_success();
        create_worktree(&repo, "fix/one", None).unwrap();
        for (name, branch) in [("old", None), ("there", None), ("fix/one", Some("fresh")), ("fix-one", None)] {
            assert_eq!(create_worktree(&repo, name, branch), Err(vec![BlockerReason::Taken]), "{name}");
        }
        assert_eq!(repo.sh("git branch --format='%(refname:short)'").assert_success().stdout, "fix/one\nmain\nold\n");
    });
}

#[test]
fn worktree_of_hidden_bare_clone_has_no_prefix() {
    run_isolated(|environment| {
        environment.create_clone("repo", "").sh("git clone -q --bare . ../app/.bare").assert_success();
        let root = create_worktree(&environment.create_directory("app/.bare"), "one", None);
        assert_eq!(root, Ok(environment.root.join("app/one")));
    });
}
