//! Tests of the `gatepost-coord` library.

#![cfg(test)]

mod claims;
mod numbers;
mod scope;
mod semaphore;

use gatepost_fixtures::Checkout;
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_verdict::Actor;

/// Opens the repository of `checkout`, and loads the policy in its worktree.
fn open_repo(checkout: &Checkout) -> (Repo, EffectivePolicy) {
    let repo = Repo::open(Location::find_containing(&checkout.root).unwrap().unwrap()).unwrap();
    let effective_policy = EffectivePolicy::load(&repo, Actor::Person).unwrap();
    (repo, effective_policy)
}
