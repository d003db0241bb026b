use gatepost_core::record::{append_record, load_last_appended};
use gatepost_core::{ErrorKind, files};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Counter {
    count: u32,
}

#[test]
fn last_appended_record_is_loaded_from_a_file_of_bounded_size() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("counter.json");
    for count in 0..3000 {
        append_record(&path, &Counter { count }).unwrap();
    }
    assert_eq!(load_last_appended(&path).unwrap(), Some(Counter { count: 2999 }));
    assert!(path.metadata().unwrap().len() < 40_000);
}

#[test]
fn truncated_line_does_not_affect_other_records() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("counter.json");
    append_record(&path, &Counter { count: 1 }).unwrap();
    files::append_to_file(&path, br#"{"version":1,"cou"#).unwrap();
    assert_eq!(load_last_appended(&path).unwrap(), Some(Counter { count: 1 }));
    append_record(&path, &Counter { count: 2 }).unwrap();
    assert_eq!(load_last_appended(&path).unwrap(), Some(Counter { count: 2 }));
}

#[test]
fn appended_record_of_a_newer_version_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("counter.json");
    append_record(&path, &Counter { count: 1 }).unwrap();
    files::append_to_file(&path, b"{\"version\":2}\n").unwrap();
    assert_eq!(load_last_appended::<Counter>(&path).unwrap_err().kind(), ErrorKind::NewerVersion);
}
