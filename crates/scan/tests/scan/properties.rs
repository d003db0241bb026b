use std::cell::Cell;

use gatepost_fixtures::check_property;
use gatepost_scan::Text;
use gatepost_scan::ascii::{Level, fix_content};
use gatepost_scan::placeholder::Options;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{encode_utf16, encode_windows_1252, scan_ascii, scan_placeholders};

const CASE_COUNT: u32 = 2000;
const PATHS: &[&str] =
    &["a.md", "a.rs", "a.js", "a.py", "a.sh", "a.ps1", "a.bat", "a.sql", "a.xml", "a.yml", "a.csv", ""];
const LEVELS: [Level; 3] = [Level::Hazards, Level::Lookalikes, Level::Strict];
/// Separated by `~`.
const FRAGMENTS: &str = "a~word~ ~ ~\n~\r\n~\"~'~`~```~\\~//~/*~*/~#~<!--~--~|~|-|\n~(~)~[~]~:~%~1~\0~...~\u{2026}~\u{2014}~\u{2013}~\u{2019}~\u{201c}~\u{2192}~\u{2022}~\u{d7}~\u{a7}~\u{e9}~\u{c3}~\u{a9}~\u{e2}\u{20ac}~\
                      \u{a0}~\u{200b}~\u{200d}~\u{feff}~\u{fe0f}~\u{202e}~\u{e0067}~\u{1f3f4}~\u{430}~\u{436}~\u{3b1}~\u{8bed}~\u{5e9}~TODO~XXX~TBD~OQ~OQ-1~\
                      NOCOMMIT~A-TEMPORARY:~{{~{{NAME}}~rest of the code~unchanged~Decision~Status~rem ";

fn generate_text() -> impl Strategy<Value = String> {
    let repeat_count = prop::bool::weighted(1.0 / 256.0).prop_map(|is_long| if is_long { 100 } else { 1 });
    let fragment = (select(Vec::from_iter(FRAGMENTS.split('~'))), repeat_count);
    prop::collection::vec(fragment, 0..60)
        .prop_map(|fragments| fragments.into_iter().map(|(text, count)| text.repeat(count)).collect::<String>())
}

/// Generates a path and its content: text in one of three encodings, sometimes with an arbitrary byte inserted.
fn generate_file() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    let encoded = prop_oneof![
        4 => generate_text().prop_map(String::into_bytes),
        1 => generate_text().prop_map(|text| encode_utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
        1 => generate_text().prop_map(|text| encode_windows_1252(&text)),
    ];
    let insertion = prop::option::weighted(0.125, any::<(Index, u8)>());
    let content = (encoded, insertion).prop_map(|(mut bytes, insertion)| {
        if let Some((position, byte)) = insertion {
            bytes.insert(position.index(bytes.len() + 1), byte);
        }
        bytes
    });
    (select(PATHS), content)
}

fn is_printable(message: &str) -> bool {
    message.len() < 200 && message.bytes().all(|b| matches!(b, b' '..=b'~'))
}

#[test]
fn stricter_ascii_level_keeps_every_finding() {
    check_property(CASE_COUNT, generate_file(), |(path, bytes)| {
        let [hazards, lookalikes, strict] = LEVELS.map(|level| scan_ascii(path, &bytes, level));
        assert!(hazards.iter().all(|finding| lookalikes.contains(finding)));
        assert!(lookalikes.iter().all(|finding| strict.contains(finding)));
    });
}

#[test]
fn ascii_findings_are_well_formed() {
    check_property(CASE_COUNT, generate_file(), |(path, bytes)| {
        let text = Text::decode(&bytes);
        let lines: Vec<_> = text.as_str().split('\n').collect();
        let findings = scan_ascii(path, &bytes, Level::Strict);
        assert!(findings.is_sorted_by_key(|finding| (finding.line, finding.column)));
        for finding in findings {
            assert_eq!(
                lines[finding.line as usize - 1].chars().nth(finding.column as usize - 1),
                Some(finding.character)
            );
            assert!(is_printable(&finding.format_message()));
        }
    });
}

#[test]
fn placeholder_findings_are_well_formed() {
    let markers = ["\u{e9}\u{8bed}".to_owned()];
    check_property(CASE_COUNT, (generate_file(), any::<bool>()), |((path, bytes), is_spec)| {
        let findings = scan_placeholders(path, &bytes, &Options { markers: &markers, is_spec, ..Options::default() });
        assert!(findings.is_sorted_by_key(|finding| (finding.line, finding.column)));
        assert!(findings.iter().all(|finding| is_printable(&finding.message)), "{findings:?}");
    });
}

#[test]
fn fixing_is_idempotent_and_keeps_letters_and_line_ends() {
    let extract_preserved = |bytes: &[u8]| -> String {
        Text::decode(bytes)
            .as_str()
            .chars()
            .filter(|&c| "\r\n".contains(c) || (!c.is_ascii() && c.is_alphabetic()))
            .collect()
    };
    let changed_count = Cell::new(0);
    check_property(CASE_COUNT, (generate_file(), select(LEVELS.to_vec())), |((path, bytes), level)| {
        // Few generated files have a comment, so each one is also fixed as a document.
        for path in [path, "a.md"] {
            let Some(fixed) = fix_content(path.as_bytes(), &bytes, level, &|_| true) else { continue };
            changed_count.update(|count| count + 1);
            assert_eq!(fix_content(path.as_bytes(), &fixed.bytes, level, &|_| true), None, "{path}");
            assert_eq!(extract_preserved(&fixed.bytes), extract_preserved(&bytes));
        }
    });
    assert!(changed_count.get() > 200, "only {changed_count:?} files were rewritten");
}

/// Quadratic work would take this test from under a second to hours.
#[test]
fn all_findings_of_very_long_line_are_reported() {
    const COUNT: usize = 50_000;
    assert_eq!(scan_ascii("a.txt", "a\u{430}".repeat(COUNT), Level::Hazards).len(), COUNT);
    assert_eq!(
        fix_content(b"a.txt", "\u{201c}a ".repeat(COUNT).as_bytes(), Level::Strict, &|_| true)
            .map(|fixed| fixed.replaced_count),
        Some(COUNT)
    );
    assert_eq!(scan_placeholders("a.txt", "{{AB}}".repeat(COUNT), &Options::default()).len(), COUNT);
}
