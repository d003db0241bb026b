//! A file with CR line endings is scanned like the same file with LF line endings.

use gatepost_scan::ascii::{self, Level};
use gatepost_scan::placeholder::Options;
use gatepost_scan::{Text, conflict, leak};

use crate::support::{encode_utf16, scan_placeholders};

/// Returns `text` with CR line endings, and with each line ending that a tool may have put at its end.
fn list_cr_variants(text: &str) -> [String; 4] {
    ["", "\r", "\n", "\r\n"].map(|final_newline| text.replace('\n', "\r") + final_newline)
}

fn find_conflict_lines(bytes: &[u8]) -> Vec<u32> {
    let mut lines = Vec::new();
    conflict::scan(&Text::decode(bytes), &mut |line| lines.push(line));
    lines
}

#[test]
fn conflict_marker_is_found_after_cr() {
    let conflict = format!("\u{feff}a\n{} HEAD\nb\n=======\nc\n{} topic", "<".repeat(7), ">".repeat(7));
    for content in list_cr_variants(&conflict) {
        assert_eq!(find_conflict_lines(content.as_bytes()), [2], "{content:?}");
        assert_eq!(find_conflict_lines(&encode_utf16(&content, u16::to_le_bytes)), [2], "{content:?}");
    }
}

#[test]
fn elision_is_found_after_cr() {
    for content in list_cr_variants(concat!("a = 1\n# ... rest of the code", " unchanged\nb = 2")) {
        let findings = scan_placeholders("a.py", &content, &Options::default());
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.line)), [2], "{content:?}");
    }
}

#[test]
fn inline_waiver_covers_one_cr_line() {
    let violation = leak::kinds()[0].generate_violation(0);
    for content in list_cr_variants(&format!("a = 1 # gitleaks:allow\n{}", violation.trim_end())) {
        let leaks = leak::find_credentials(b"a.py", &Text::decode(content.as_bytes()));
        assert_eq!(Vec::from_iter(leaks.iter().map(|leak| (leak.line, leak.waived_inline))), [(2, false)]);
    }
}

#[test]
fn fix_changes_only_the_selected_line_and_keeps_cr() {
    let expected_variants = list_cr_variants("it\u{2019}s one\n\nit's two");
    for (content, expected) in list_cr_variants("it\u{2019}s one\n\nit\u{2019}s two").iter().zip(expected_variants) {
        let fixed = ascii::fix_content(b"a.txt", content.as_bytes(), Level::Strict, &|line| line == 3);
        assert_eq!(fixed.map(|fixed| fixed.bytes), Some(expected.into_bytes()));
    }
}

#[test]
fn cr_in_a_file_with_lf_line_endings_ends_no_line() {
    let content = "10%\r100%\ndone\n";
    assert_eq!(Text::decode(content.as_bytes()).as_str(), content);
}
