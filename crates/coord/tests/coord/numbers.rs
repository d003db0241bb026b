use gatepost_coord::numbers::NumberAllocator;
use gatepost_fixtures::{Checkout, run_isolated};
use gatepost_policy::Number;
use serde_json::json;

use crate::open_repo;

/// Calls `test` with a clone whose policy has one sequence, in `docs/adr`.
fn run_with_sequence(test: impl FnOnce(&Checkout)) {
    run_isolated(|environment| {
        let sequence = json!({
            "dir": "docs/adr",
            "filePattern": r"^docs/adr/(\d{4})-[^/]+\.md$",
            "indexFile": "docs/adr/README.md",
            "indexRowPattern": r"^\|\s*\[(\d{4})\]",
        });
        let checkout = environment.create_clone("repo", "");
        test(
            checkout.write("gatepost.json", json!({"sequences": {"adr": sequence}}).to_string()).commit_without_hooks(),
        );
    });
}

fn with_allocator<T>(checkout: &Checkout, action: impl FnOnce(&NumberAllocator) -> gatepost_core::Result<T>) -> T {
    let (repo, effective_policy) = open_repo(checkout);
    let (name, sequence) = effective_policy.policy.sequences.first_key_value().unwrap();
    action(&NumberAllocator::new(&repo, &effective_policy, name, sequence)).unwrap()
}

fn allocate_next(checkout: &Checkout) -> u64 {
    with_allocator(checkout, |allocator| allocator.allocate_next(None)).0
}

fn allocate_exact(checkout: &Checkout, number: u64) -> Result<(), String> {
    with_allocator(checkout, |allocator| allocator.allocate_exact(Number(number), None))
}

#[test]
fn file_on_remote_branch_uses_its_number() {
    run_with_sequence(|repo| {
        repo.sh("git switch -qc side").assert_success();
        repo.write("docs/adr/0010-x.md", "").commit_without_hooks();
        repo.sh("git push -q origin side && git switch -q main && git branch -qD side").assert_success();
        assert_eq!(allocate_next(repo), 11);
        assert!(allocate_exact(repo, 10).unwrap_err().contains("0010-x.md"));
    });
}

#[test]
fn untracked_file_in_another_worktree_uses_its_number() {
    run_with_sequence(|repo| {
        repo.add_worktree("other").write("docs/adr/0020-x.md", "");
        assert_eq!(allocate_next(repo), 21);
        assert!(allocate_exact(repo, 20).unwrap_err().contains("0020-x.md"));
    });
}

#[test]
fn file_that_does_not_match_pattern_uses_no_number() {
    run_with_sequence(|repo| assert_eq!(allocate_next(repo.write("docs/adr/9999.txt", "")), 1));
}

#[test]
fn uncommitted_index_row_uses_its_number() {
    run_with_sequence(|repo| {
        repo.add_worktree("other").write("docs/adr/README.md", "\u{feff}| [0030] |\r\n");
        assert_eq!(allocate_next(repo), 31);
    });
}

#[test]
fn index_row_on_branch_uses_its_number() {
    run_with_sequence(|repo| {
        let other = repo.add_worktree("other");
        other.write("docs/adr/README.md", "| [0040] |\n").commit_without_hooks();
        other.sh("git switch -q --detach main").assert_success();
        assert_eq!(allocate_next(repo), 41);
    });
}

#[test]
fn allocated_number_is_available_only_to_its_owner() {
    run_with_sequence(|repo| {
        let owner = repo.add_worktree("owner");
        let number = allocate_next(&owner);
        assert_eq!(allocate_exact(&owner, number), Ok(()));
        assert!(allocate_exact(repo, number).unwrap_err().contains("allocated to worktree \"owner\""));
    });
}
