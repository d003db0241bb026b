use gatepost_fixtures::{Checkout, TestEnvironment};
use gatepost_repo::location::Location;
use gatepost_verdict::log::{self, Entry, Event};
use gatepost_verdict::{Actor, Evaluation, Finding, Severity};

use crate::build_finding;

const LOG_PATH: &str = ".git/gatepost/log.jsonl";

fn create_repo() -> (Checkout, Location) {
    let checkout = TestEnvironment::new("").create_directory("repo");
    checkout.sh("git init -q").assert_success();
    let location = Location::find_containing(&checkout.root).unwrap().unwrap();
    (checkout, location)
}

fn append_event(location: &Location, event: Event) {
    Entry::new(event, Actor::Person, "test", location).append(&location.state()).unwrap();
}

fn list_events(entries: &[Entry]) -> Vec<Event> {
    entries.iter().map(|entry| entry.event).collect()
}

fn build_entry(findings: impl IntoIterator<Item = Finding>) -> Option<Entry> {
    let evaluation = Evaluation { findings: findings.into_iter().collect(), ..Evaluation::default() };
    Entry::from_evaluation(&evaluation, Actor::Agent, "test", &create_repo().1)
}

#[test]
fn full_log_replaces_rotated_file() {
    let (checkout, location) = create_repo();
    append_event(&location, Event::Installed);
    let full_log = checkout.read(LOG_PATH).repeat(20_000);
    checkout.write(LOG_PATH, &full_log).write(".git/gatepost/log.1.jsonl", "oldest\n");
    append_event(&location, Event::Off);
    assert_eq!(checkout.read(LOG_PATH).lines().count(), 1);
    assert!(checkout.read(".git/gatepost/log.1.jsonl") == full_log);
}

#[test]
fn corrupt_line_is_reported_without_hiding_other_entries() {
    let (checkout, location) = create_repo();
    append_event(&location, Event::Off);
    checkout.write(LOG_PATH, checkout.read(LOG_PATH) + "junk\n");
    append_event(&location, Event::On);
    let (entries, errors) = log::read_entries(&location.state()).unwrap();
    assert_eq!(list_events(&entries), [Event::Off, Event::On]);
    assert!(matches!(&errors[..], [error] if error.to_string().contains("log.jsonl line 2")), "{errors:?}");
}

#[test]
fn latest_entries_are_filtered_before_counting() {
    let (_checkout, location) = create_repo();
    for event in [Event::Installed, Event::Off, Event::On, Event::Saved] {
        append_event(&location, event);
    }
    let entries = log::read_latest_entries(&location.state(), 2, |entry| entry.event != Event::Saved).unwrap();
    assert_eq!(list_events(&entries), [Event::Off, Event::On]);
}

#[test]
fn note_creates_no_entry() {
    assert!(build_entry([build_finding("a", Severity::Note)]).is_none());
}

#[test]
fn entry_lists_at_most_ten_paths() {
    let entry = build_entry((0..11).map(|number| build_finding(&number.to_string(), Severity::Deny))).unwrap();
    assert_eq!((entry.event, entry.paths.len()), (Event::Refused, 10));
}
