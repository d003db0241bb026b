use gatepost_coord::claims::{ClaimKey, ClaimOutcome, Claims, ForceMode};
use gatepost_coord::owner::OwnerLocation;
use gatepost_fixtures::{Checkout, TestEnvironment, run_isolated};

use crate::open_repo;

fn parse_key(text: &str) -> ClaimKey {
    text.parse().unwrap()
}

fn with_claims<T>(checkout: &Checkout, action: impl FnOnce(&Claims, &ClaimKey) -> gatepost_core::Result<T>) -> T {
    let (repo, effective_policy) = open_repo(checkout);
    action(&Claims::new(&repo, &effective_policy), &parse_key("item")).unwrap()
}

fn try_acquire(checkout: &Checkout, force: ForceMode) -> bool {
    matches!(with_claims(checkout, |claims, key| claims.acquire_claim(key, None, force)), ClaimOutcome::Done(_))
}

fn locate_owner(checkout: &Checkout) -> Option<OwnerLocation> {
    with_claims(checkout, |claims, key| claims.find_claim(key)).map(|status| status.owner_location)
}

/// Returns the primary, and the linked worktree `owner`, which has claimed the item.
fn create_claimed_item(environment: &TestEnvironment) -> (Checkout, Checkout) {
    let primary = environment.create_clone("repo", "");
    let owner = primary.add_worktree("owner");
    with_claims(&owner, |claims, key| claims.acquire_claim(key, Some("first note"), ForceMode::Never));
    (primary, owner)
}

#[test]
fn key_is_normalized() {
    for (input, expected) in [("ADR #007", "adr#7"), ("adr# 7", "adr#7"), (" Fix \t Login\n", "fix login")] {
        assert_eq!(parse_key(input).to_string(), format!("\"{expected}\""));
    }
}

#[test]
fn key_has_1_to_200_characters() {
    for (length, is_valid) in [(0, false), (1, true), (200, true), (201, false)] {
        assert_eq!("\u{e9}".repeat(length).parse::<ClaimKey>().is_ok(), is_valid, "{length}");
    }
}

#[test]
fn key_with_leading_dash_is_not_printed_as_option() {
    assert!(parse_key("-f").to_shell_arguments().starts_with("-- "));
}

#[test]
fn claim_of_existing_worktree_is_overridden_only_unconditionally() {
    run_isolated(|environment| {
        let (primary, _) = create_claimed_item(&environment);
        let modes = [ForceMode::Never, ForceMode::IfOwnerRemoved, ForceMode::Always];
        assert_eq!(modes.map(|force| try_acquire(&primary, force)), [false, false, true]);
    });
}

#[test]
fn claim_of_removed_worktree_needs_force() {
    run_isolated(|environment| {
        let (primary, _) = create_claimed_item(&environment);
        primary.sh("git worktree remove ../owner").assert_success();
        let modes = [ForceMode::Never, ForceMode::IfOwnerRemoved];
        assert_eq!(modes.map(|force| try_acquire(&primary, force)), [false, true]);
    });
}

#[test]
fn new_worktree_with_same_name_does_not_inherit_claim() {
    run_isolated(|environment| {
        let (primary, owner) = create_claimed_item(&environment);
        assert_eq!(locate_owner(&owner), Some(OwnerLocation::Here));
        primary.sh("git worktree remove ../owner && git worktree add -q ../owner owner").assert_success();
        assert_eq!(locate_owner(&owner), Some(OwnerLocation::Gone));
    });
}

#[test]
fn locked_worktree_keeps_claim_while_its_directory_is_missing() {
    run_isolated(|environment| {
        let (primary, _) = create_claimed_item(&environment);
        primary.sh("git worktree lock ../owner && mv ../owner ../unmounted").assert_success();
        assert_eq!(locate_owner(&primary), Some(OwnerLocation::ThisClone));
    });
}

#[test]
fn acquiring_own_claim_again_keeps_note() {
    run_isolated(|environment| {
        let (_, owner) = create_claimed_item(&environment);
        assert!(try_acquire(&owner, ForceMode::Never));
        let status = with_claims(&owner, |claims, key| claims.find_claim(key)).unwrap();
        assert_eq!(status.claim.note.as_deref(), Some("first note"));
    });
}

#[test]
fn only_owner_releases_claim_without_force() {
    run_isolated(|environment| {
        let (primary, owner) = create_claimed_item(&environment);
        for (checkout, expected) in [(&primary, Some(OwnerLocation::ThisClone)), (&owner, None)] {
            with_claims(checkout, |claims, key| claims.release_claim(key, ForceMode::Never));
            assert_eq!(locate_owner(&primary), expected);
        }
    });
}
