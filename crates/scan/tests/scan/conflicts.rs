use gatepost_scan::{Text, conflict};

#[test]
fn conflict_is_reported_once_and_similar_lines_pass() {
    // `[` and `]` stand for seven angle brackets.
    let cases: [(&str, &[u32]); 8] = [
        ("a\n[ HEAD\nb\n=======\nc\n] topic\n", &[2]),
        ("[ ours\r\nb\r\n||||||| base\r\n=======\r\n] theirs\r\n[ ours\r\n", &[1, 6]),
        ("b\n] origin/main\n] 1a2b3c4 (Add a thing)\n] Stashed changes\n", &[2, 3, 4]),
        ("Title\n=======\n", &[]),
        ("] I agree with this\n] Thanks,\n", &[]),
        ("  [ HEAD\nprint(\"[ HEAD\")\n+[ HEAD\n", &[]),
        ("<[ banner\n", &[]),
        ("[ banner ]\n", &[]),
    ];
    for (sample, expected) in cases {
        let (text, mut lines) = (sample.replace('[', &"<".repeat(7)).replace(']', &">".repeat(7)), Vec::new());
        conflict::scan(&Text::decode(text.as_bytes()), &mut |line| lines.push(line));
        assert_eq!(lines, expected, "{sample}");
    }
}

/// Scans `sample` after replacing `[`, `~` and `]` with markers of `marker_length` characters.
fn scan_with_marker_length(sample: &str, marker_length: usize) -> Vec<u32> {
    let markers = [("[", "<"), ("~", "="), ("]", ">")];
    let text = markers.iter().fold(sample.to_owned(), |text, (from, to)| text.replace(from, &to.repeat(marker_length)));
    let mut lines = Vec::new();
    conflict::scan(&Text::decode(text.as_bytes()), &mut |line| lines.push(line));
    lines
}

#[test]
fn complete_conflict_is_reported_once_at_any_marker_length() {
    for marker_length in [3, 7, 8, 32] {
        for label in ["HEAD", "HEAD:old/name.rs", "ours", "Updated upstream"] {
            let sample = format!("a\r\n[ {label}\r\nb\r\n~\r\nc\r\n] topic\r\n");
            assert_eq!(scan_with_marker_length(&sample, marker_length), [2], "{marker_length} {label}");
        }
    }
}

#[test]
fn banner_or_incomplete_conflict_of_other_length_passes() {
    for marker_length in [1, 3, 8, 32] {
        for sample in ["[ BEGIN\n~\n] END\n", "[ HEAD\n] topic\n", "[ HEAD\n~=\n] topic\n", "[ HEAD /\n~\n] 200\n"] {
            assert_eq!(scan_with_marker_length(sample, marker_length), [0; 0], "{marker_length} {sample}");
        }
    }
}
