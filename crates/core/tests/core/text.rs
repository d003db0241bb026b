use gatepost_core::paths::RepoPath;
use gatepost_core::text;
use gatepost_fixtures::{check_property, generate_values};
use proptest::prelude::*;

const SPECIAL_BYTES: &[u8] = b"'\"\\$`%- \n\t(){}*?!~#=\x1b\xff\xc3\xa9a";

fn generate_special_bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop::sample::select(SPECIAL_BYTES), 0..12)
}

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

#[test]
fn quoted_shell_word_is_printable() {
    check_property(500, generate_special_bytes(), |bytes| assert!(is_printable(&text::quote_shell_word(&bytes))));
}

#[test]
fn quoted_shell_word_expands_to_original_bytes() {
    let strategy = generate_special_bytes()
        .prop_filter("a command substitution strips trailing newlines", |bytes| !bytes.ends_with(b"\n"));
    let samples = generate_values(500, strategy);
    let words: Vec<_> = samples.iter().map(text::quote_shell_word).collect();
    let output =
        std::process::Command::new("sh").arg("-c").arg(format!("printf '%s\\0' {}", words.join(" "))).output().unwrap();
    assert_eq!(output.stdout, samples.iter().flat_map(|bytes| [bytes.as_slice(), b"\0"].concat()).collect::<Vec<_>>());
}

#[test]
fn quoted_name_is_one_short_printable_string_literal() {
    check_property(500, (generate_special_bytes(), 1..40_usize), |(bytes, repeat_count)| {
        let quoted = text::quote_name(bytes.repeat(repeat_count));
        assert!(quoted.len() < 170 && is_printable(&quoted), "{quoted}");
        assert_eq!(quoted.replace("\\\\", "").replace("\\\"", "").matches('"').count(), 2, "{quoted}");
    });
}

#[test]
fn repo_path_round_trips_through_json() {
    check_property(500, generate_special_bytes(), |bytes| {
        let path = RepoPath::new(bytes);
        assert_eq!(serde_json::from_str::<RepoPath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);
    });
}
