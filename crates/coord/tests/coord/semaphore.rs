use gatepost_coord::lock::{LockHolder, Permit, Semaphore};
use gatepost_fixtures::run_isolated;
use gatepost_repo::location::Location;

fn run_with_repo(test: impl FnOnce(&Location)) {
    run_isolated(|environment| {
        let checkout = environment.create_directory("repo");
        checkout.sh("git init -q").assert_success();
        test(&Location::find_containing(&checkout.root).unwrap().unwrap());
    });
}

fn try_acquire(location: &Location, name: &str, slot_count: u32) -> Option<Permit> {
    let holder = LockHolder::for_current_process(location, "test");
    Semaphore::new(&location.state(), name, slot_count).acquire_while(&holder, |_| false).unwrap().ok()
}

#[test]
fn slot_is_taken_until_permit_is_dropped() {
    run_with_repo(|location| {
        let [first, _second] = [(); 2].map(|()| try_acquire(location, "db", 2).unwrap());
        assert!(try_acquire(location, "db", 2).is_none());
        drop(first);
        assert!(try_acquire(location, "db", 2).is_some());
    });
}

#[test]
fn smallest_slot_count_applies() {
    run_with_repo(|location| {
        for (held_count, requested_count) in [(1, 5), (5, 1)] {
            let _permit = try_acquire(location, "db", held_count).unwrap();
            assert!(try_acquire(location, "db", requested_count).is_none(), "{held_count} then {requested_count}");
        }
    });
}

#[test]
fn locks_with_different_names_are_independent() {
    run_with_repo(|location| {
        let _permit = try_acquire(location, "db", 1).unwrap();
        assert!(try_acquire(location, "other", 1).is_some());
    });
}
