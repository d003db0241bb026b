//! Tests of the `gatepost-worktrees` library.

#![cfg(test)]

mod creation;
mod transcripts;

use gatepost_fixtures::Checkout;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;

/// Opens the repository of `checkout`, and loads the policy in its worktree.
fn open_repo(checkout: &Checkout) -> (Repo, EffectivePolicy) {
    let repo = Repo::open(Location::discover_or_fail(Some(&checkout.root)).unwrap()).unwrap();
    let effective_policy = EffectivePolicy::load(&repo, Actor::Person).unwrap();
    (repo, effective_policy)
}
