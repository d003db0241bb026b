//! Very large, deeply nested or malformed PowerShell is analyzed quickly, and the skipped parts are reported.

use std::time::Instant;

use gatepost_fixtures::{check_property, get_case_count};
use gatepost_shell::{Effect, Effects};

use crate::context::TestContext;
use crate::limits::{ANALYSIS_TIMEOUT, build_nested_command, generate_mutated_command};

fn analyze_within_timeout(context: &TestContext, command: &str) -> Effects {
    let started = Instant::now();
    let analysis = context.analyze_powershell(command);
    assert!(started.elapsed() < ANALYSIS_TIMEOUT, "slow: {command:.80}");
    analysis
}

#[test]
fn nesting_is_analyzed_up_to_limit() {
    let context = TestContext::new();
    let forms = [
        ("(", ")"),
        ("& { ", " }"),
        ("echo \"$(", ")\""),
        ("@{ a = ", " }"),
        ("if (a) { ", " }"),
        ("try { ", " } finally { }"),
        ("$a = ", ""),
        ("1 -or 1 -band 1 -eq 1 + 1 * 1 -f 1 .. (1) | % { ", " }"),
        ("$a[(", ")]"),
        ("!(", ")"),
        ("iex $(", ")"),
    ];
    for (open, close) in forms {
        let analysis = analyze_within_timeout(&context, &build_nested_command(open, "ri a", close, 12));
        assert!(
            matches!(analysis.effects[..], [Effect::Remove { .. }]) && analysis.unchecked.is_empty(),
            "{open}: {analysis:?}"
        );
        assert!(
            !analyze_within_timeout(&context, &build_nested_command(open, "ri a", close, 10_000)).unchecked.is_empty(),
            "{open}"
        );
    }
}

#[test]
fn exceeded_limits_are_reported_as_unchecked() {
    let context = TestContext::new();
    context.write_file("self.ps1", "./self.ps1");
    let commands = [
        "ls a;".repeat(200_000),
        "x".repeat(9 << 20),
        format!("1{}", "+1".repeat(1 << 20)),
        format!("$a{}", ".b".repeat(1 << 20)),
        format!("{}1", "[int]".repeat(10_000)),
        format!("$a = 'x'; {}", "$a += $a; ".repeat(60)),
        format!("$a = @(1); {}", "$a = $a, $a; ".repeat(60)),
        format!("$a = 'xx'; {}", "$a = $a.Replace('x', $a); ".repeat(60)),
        "function f { f; f }; f".into(),
        "function f($a = (f)) { }; f".into(),
        "$c = 'iex $c'; iex $c".into(),
        "./self.ps1".into(),
        "1..999 | % { 1..999 | % { $_ } }".into(),
        "for ($i = 0; $i -lt 999; $i++) { ri $i }".into(),
    ];
    for command in commands {
        assert!(!analyze_within_timeout(&context, &command).unchecked.is_empty(), "{command:.80}");
    }
}

#[test]
fn long_here_string_is_analyzed() {
    let analysis =
        analyze_within_timeout(&TestContext::new(), &format!("@\"\n{}\"@ > f; ri a", "plain (data\n".repeat(100_000)));
    assert_eq!((analysis.effects.len(), analysis.unchecked), (2, Vec::new()));
}

#[test]
fn unused_listing_reads_no_directory() {
    let context = TestContext::new();
    (0..600).for_each(|number| context.write_file(&format!("many/{number}"), ""));
    let repeated =
        |command: &str| analyze_within_timeout(&context, &format!("1..90 | % {{ {command} }}; git status")).unchecked;
    assert_eq!(repeated("gci many | % { $_.Name } | Select-String x"), [""; 0]);
    assert_ne!(repeated("gci many -Filter x | ri"), [""; 0]);
}

#[test]
fn mutated_commands_yield_printable_messages() {
    let context = TestContext::new();
    let commands: Vec<_> = super::ordinary::list_commands().collect();
    let fragments: Vec<_> = "' \" ` $( ${ @( @{ @' @\" ) } { ( [ ] \\ \n <# > | & ; # ~ * , .. . :: = - -- --% $ $_ ? : \0 \x1a \u{e9} `u{ -9223372036854775807 99999999999999999999"
        .split(' ')
        .chain([" ", " | ri ", "; mi ", " -f ", " -replace ", " -\u{e9} ", "; git ", "; pwsh -", "; iex ", " -r "])
        .collect();
    check_property(get_case_count(250) * 20, generate_mutated_command(commands, fragments), |command| {
        let notes = analyze_within_timeout(&context, &command).unchecked.concat();
        assert!(notes.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{command}");
    });
}
