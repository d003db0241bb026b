use gatepost_core::record::decode_record;
use gatepost_core::{Context, Error, ErrorKind};

#[test]
fn context_classifies_io_error() {
    let error = Err::<(), _>(std::io::Error::other("disk")).context(|| "cannot read").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}

#[test]
fn kind_survives_context_and_hint_and_is_not_displayed() {
    let error = Error::timeout("too slow").with_context("git status").hint("retry");
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_eq!(serde_json::to_string(&error).unwrap(), r#""git status: too slow; retry""#);
}

#[test]
fn corrupt_and_newer_records_have_different_kinds() {
    let get_kind = |bytes: &[u8]| decode_record::<serde_json::Value>(bytes).unwrap_err().kind();
    assert_eq!(get_kind(b"{"), ErrorKind::CorruptRecord);
    assert_eq!(get_kind(br#"{"version":999}"#), ErrorKind::NewerVersion);
}
