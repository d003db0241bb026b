use gatepost_scan::ascii::{self, CharacterFinding, Level};
use gatepost_scan::placeholder::{self, Options};
use gatepost_scan::{ScanFinding, Text};

pub fn scan_ascii(path: &str, content: impl AsRef<[u8]>, level: Level) -> Vec<CharacterFinding> {
    let mut findings = Vec::new();
    ascii::scan(path.as_bytes(), &Text::decode(content.as_ref()), level, &mut |finding| findings.push(finding));
    findings
}

pub fn scan_placeholders(
    path: &str,
    content: impl AsRef<[u8]>,
    options: &Options,
) -> Vec<ScanFinding<placeholder::Rule>> {
    let mut findings = Vec::new();
    placeholder::scan(path.as_bytes(), &Text::decode(content.as_ref()), options, &mut |finding| findings.push(finding));
    findings
}

/// Asserts that `run` returns `expected` for each of `rows`. The failure message lists every failing row.
#[track_caller]
pub fn assert_all_rows<T: PartialEq + std::fmt::Debug>(
    rows: &[(&str, &str)],
    expected: &[T],
    run: impl Fn(&str, &str) -> Vec<T>,
) {
    let failures: Vec<_> = rows
        .iter()
        .map(|(path, content)| (path, content, run(path, content)))
        .filter(|(.., actual)| actual != expected)
        .map(|(path, content, actual)| format!("{path}: {content:?} gave {actual:?}"))
        .collect();
    assert!(failures.is_empty(), "expected {expected:?}, but\n{}", failures.join("\n"));
}

pub fn encode_utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

pub fn encode_windows_1252(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}
