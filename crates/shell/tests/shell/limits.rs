//! Very large, deeply nested or malformed input is analyzed quickly, and the skipped parts are reported.

use std::time::{Duration, Instant};

use gatepost_fixtures::{check_property, get_case_count};
use gatepost_shell::{Effect, Effects};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::context::TestContext;

/// Generous, for a debug build on a busy machine. Exponential time would still exceed it.
pub const ANALYSIS_TIMEOUT: Duration = Duration::from_secs(5);

fn analyze_within_timeout(context: &TestContext, command: &str) -> Effects {
    let started = Instant::now();
    let analysis = context.analyze_bash(command);
    assert!(started.elapsed() < ANALYSIS_TIMEOUT, "slow: {command:.80}");
    analysis
}

pub fn build_nested_command(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), inside.into(), close.repeat(depth)].concat()
}

/// Generates one of `commands`, with a few byte ranges replaced by `fragments`.
pub fn generate_mutated_command(
    commands: Vec<&'static str>,
    fragments: Vec<&'static str>,
) -> impl Strategy<Value = String> {
    let replacements = prop::collection::vec((any::<Index>(), 0..4_usize, select(fragments)), 1..5);
    (select(commands), replacements).prop_map(|(command, replacements)| {
        let mut command = command.to_owned();
        for (position, length, fragment) in replacements {
            let start = command.floor_char_boundary(position.index(command.len() + 1));
            command.replace_range(start..command.floor_char_boundary(start + length), fragment);
        }
        command
    })
}

const NESTINGS: [(&str, &str); 10] = [
    ("( ", " )"),
    ("(", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("echo ${x:-$(", ")}"),
    ("cat <(", ")"),
    ("if a; then ", "; fi"),
    ("while a; do ", "; done"),
    ("for i in 1; do ", "; done"),
];

#[test]
fn deep_nesting_is_unchecked() {
    let context = TestContext::new();
    let others = [("(", ")"), ("case a in a) ", "\nesac"), ("f() { ", "; }"), ("eval ", ""), ("env ", ""), ("a[", "]")];
    for (open, close) in NESTINGS.into_iter().chain(others) {
        assert!(
            !analyze_within_timeout(&context, &build_nested_command(open, "rm a", close, 10_000)).unchecked.is_empty(),
            "{open}"
        );
    }
}

#[test]
fn moderate_nesting_is_analyzed() {
    let context = TestContext::new();
    for (open, close) in NESTINGS {
        let analysis = analyze_within_timeout(
            &context,
            &build_nested_command(open, "rm a", close, if open.contains("${") { 12 } else { 25 }),
        );
        assert!(
            matches!(analysis.effects[..], [Effect::Remove { .. }]) && analysis.unchecked.is_empty(),
            "{open}: {analysis:?}"
        );
    }
}

#[test]
fn nested_syntax_error_does_not_take_exponential_time() {
    let context = TestContext::new();
    for (open, close) in
        NESTINGS.into_iter().chain([("case a in a) ", "\nesac"), ("if a; then b; elif c; then ", "; fi")])
    {
        for close in [close, ""] {
            assert!(
                !analyze_within_timeout(&context, &build_nested_command(open, "a ;; | b", close, 25))
                    .unchecked
                    .is_empty(),
                "{open}"
            );
        }
    }
}

#[test]
fn exceeded_limits_are_reported_as_unchecked() {
    let context = TestContext::new();
    context.write_file("self.sh", "sh self.sh");
    let commands = [
        "ls a;".repeat(200_000),
        "x".repeat(9 << 20),
        format!("[[ {} a ]]", "! ".repeat(10_000)),
        format!("rm {}", "{a,b}".repeat(40)),
        format!("a=x; {}", "a=$a$a; ".repeat(60)),
        format!("a=(x); {}", "a=(\"${a[@]}\" \"${a[@]}\"); ".repeat(60)),
        "rm {1..999999999}".into(),
        "f() { f; f; }; f".into(),
        "sh self.sh".into(),
        format!("cat <<E\n{}\nE", "`a` ".repeat(200_000)),
        "for a in {1..999}; do for b in {1..999}; do :; done; done".into(),
        "for a in {1..9}; do ssh host 'for b in {1..4000}; do :; done'; done".into(),
    ];
    for command in commands {
        assert!(!analyze_within_timeout(&context, &command).unchecked.is_empty(), "{command:.80}");
    }
}

#[test]
fn long_here_document_is_analyzed() {
    let analysis =
        analyze_within_timeout(&TestContext::new(), &format!("cat >f <<E\n{}E\nrm a", "plain (data\n".repeat(100_000)));
    assert_eq!((analysis.effects.len(), analysis.unchecked), (2, Vec::new()));
}

#[test]
fn expired_deadline_is_reported() {
    assert_eq!(
        TestContext::new().analyze_with_timeout("rm a", Duration::ZERO).unchecked,
        ["the rest of the command: out of time"]
    );
}

#[test]
fn mutated_commands_yield_printable_messages() {
    let context = TestContext::new();
    let commands: Vec<_> = crate::ordinary::list_commands().collect();
    let fragments: Vec<_> =
        "' \" ` $( ${ $(( ) } { ( [ ] \\ \n << <<- < > | & ; # ~ * , .. = - -- % \0 \x1a \u{e9} 99999999999999999999"
            .split(' ')
            .chain([" ", " rm ", " cp ", " shift ", " set -- ", " find ", " git ", " xargs ", " case ", " esac "])
            .collect();
    check_property(get_case_count(250) * 20, generate_mutated_command(commands, fragments), |command| {
        let notes = analyze_within_timeout(&context, &command).unchecked.concat();
        assert!(notes.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{command}");
    });
}
