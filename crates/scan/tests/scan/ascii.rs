use gatepost_scan::ascii::{Level, Rule};

use crate::support::{assert_all_rows, scan_ascii};

#[track_caller]
fn assert_rules(level: Level, expected: &[Rule], rows: &[(&str, &str)]) {
    assert_all_rows(rows, expected, |path, content| {
        let mut rules: Vec<_> = scan_ascii(path, content, level).iter().map(|finding| finding.rule).collect();
        rules.dedup();
        rules
    });
}

#[track_caller]
fn assert_text_rules(level: Level, expected: &[Rule], lines: &[&str]) {
    assert_rules(level, expected, &lines.iter().map(|&line| ("a.txt", line)).collect::<Vec<_>>());
}

#[test]
fn invisible_characters_are_hazards() {
    assert_text_rules(
        Level::Hazards,
        &[Rule::Invisible],
        &[
            "is\u{200b}Admin",
            "a\u{200d}b",
            "pass\u{200c}word // \u{633}\u{644}\u{627}\u{645}",
            "one\n\u{feff}two",
            "const \u{3164} = 1",
            "hello\u{e0068}\u{e0069}",
            "\u{1f3f4}\u{e0069}\u{e0067}\u{e006e}\u{e006f}\u{e0072}\u{e0065}\u{e0061}\u{e006c}\u{e006c}\u{e007f}",
            "\u{1f600}\u{fe01}\u{fe02}\u{fe03}",
            "\u{1f600}\u{e0158}",
            "a\u{fe0f}",
        ],
    );
}

#[test]
fn direction_controls_are_hazards_outside_right_to_left_text() {
    assert_text_rules(
        Level::Hazards,
        &[Rule::Bidi],
        &[
            "/*\u{202e} } \u{2066}if (admin)\u{2069} \u{2066} only */",
            "''' then \u{2067}''' ;return",
            "name\u{200e}",
            "\u{5e9}\u{5dc}\u{5d5}\u{5dd} \u{202e}txt.exe",
        ],
    );
}

#[test]
fn mixed_script_word_is_a_hazard() {
    assert_text_rules(
        Level::Hazards,
        &[Rule::MixedScript],
        &[
            "p\u{430}ssword",
            "\u{430}dmin",
            "dat\u{430} = 1 # \u{434}\u{430}\u{43d}\u{43d}\u{44b}\u{435}",
            "say\u{41d}ello()",
            "t\u{3bf}ken",
            "p\u{3b1}ssword",
            "pas\u{436}word",
            "\\n\u{430}dmin",
            "\u{456}f",
        ],
    );
}

#[test]
fn misdecoded_utf8_is_mojibake() {
    assert_text_rules(
        Level::Lookalikes,
        &[Rule::Mojibake],
        &[
            "caf\u{c3}\u{a9}",
            "don\u{e2}\u{20ac}\u{2122}t",
            "said \u{e2}\u{20ac}",
            "voil\u{c3}\u{a0} tout",
            "10\u{c2}\u{a0}km",
            "\u{d0}\u{178}\u{d1}\u{20ac}\u{d0}\u{b8}",
            "\u{e6}\u{2014}\u{a5}\u{e6}\u{153}\u{ac}",
            "\u{f0}\u{178}\u{161}\u{20ac}",
            "\u{ef}\u{bb}\u{bf}first",
            "\u{c5}\u{81}ukasz",
            "a \u{393}\u{c7}\u{f6} b",
            "a \u{432}\u{402}\u{201d} b",
            "a \u{e2}\u{80}\u{94} b",
        ],
    );
}

#[test]
fn accents_before_punctuation_are_not_mojibake() {
    assert_text_rules(
        Level::Hazards,
        &[],
        &[
            "\u{ab}\u{a0}caf\u{e9}\u{a0}\u{bb}",
            "\u{201e}gro\u{df}\u{201c}",
            "\u{bb}Fu\u{df}\u{ab}",
            "\u{201c}AMANH\u{c3}\u{201d}",
            "HYV\u{c4}\u{201d}",
            "est\u{e1}\u{2026}\u{201d}",
            "PROHL\u{cd}\u{17d}E\u{10c}",
            "3 \u{c5}\u{b2}",
        ],
    );
}

#[test]
fn emoji_and_other_scripts_pass_below_strict() {
    assert_text_rules(
        Level::Lookalikes,
        &[],
        &[
            "\u{feff}na\u{ef}ve caf\u{e9}",
            "\u{1f468}\u{200d}\u{1f469}\u{200d}\u{1f467} \u{2764}\u{fe0f}\u{200d}\u{1f525} \u{1f469}\u{1f3fd}\u{200d}\u{1f4bb} 1\u{fe0f}\u{20e3} \u{2194}\u{fe0f}",
            "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            "\u{645}\u{6cc}\u{200c}\u{62e}\u{648}\u{627}\u{647}\u{645}",
            "\u{915}\u{94d}\u{200d}\u{937}",
            "\u{e2a}\u{e27}\u{e31}\u{e2a}\u{e14}\u{e35}\u{200b}\u{e04}\u{e23}\u{e31}\u{e1a}",
            "\u{200f}\u{5e9}\u{5dc}\u{5d5}\u{5dd} \u{2066}%s\u{2069}",
            "\u{5e9}\u{5dc}\u{5d5}\u{5dd}\n\u{5e2}\u{5d5}\u{5dc}\u{5dd}\n\u{5d8}\u{5d5}\u{5d1}\n\u{200f}%s: %d",
            "\u{845b}\u{e0100}\u{57ce}",
            "\u{4ed6}\u{8bf4}\u{ff1a}\u{201c}\u{4f60}\u{597d}\u{201d}\u{2026}\u{2026}",
            "\u{41c}\u{43e}\u{441}\u{43a}\u{432}\u{430} \u{2014} \u{441}\u{442}\u{43e}\u{43b}\u{438}\u{446}\u{430}",
            "\u{ab}\u{a0}Bonjour\u{202f}!\u{a0}\u{bb} dit l\u{2019}homme",
            "Er sagte \u{201e}gut\u{201c}",
            "5 \u{3bc}s, 10 k\u{3a9}, \u{394}t, 2\u{3c0}r, h\u{3bd}, TNF\u{3b1}, NF\u{3ba}B, sin\u{3b1}cos",
            "Rust\u{8bed}\u{8a00} API\u{b97c}",
            "\"\\n\u{43e}\u{448}\u{438}\u{431}\u{43a}\u{430}\\t\u{441} %s\u{430} \\fB\u{432}\\fR \\x1b[0m\u{43e}\"",
            "[a-z\u{430}-\u{44f}A-Z\u{410}-\u{42f}] [nN\u{3bf}\u{39f}]",
            "\u{432}\u{435}\u{440}\u{441}\u{438}\u{44f} Linux\u{430}",
        ],
    );
}

#[test]
fn typography_is_a_hazard_only_in_windows_scripts() {
    let scripts = [
        ("a.ps1", "Write-Host \"a \u{2014} b\""),
        ("dir/A.BAT", "echo \u{201c}a\u{201d}"),
        ("a.cmd", "a\u{a0}b"),
        ("a.ps1", "'l\u{2019}eau'"),
    ];
    assert_rules(Level::Hazards, &[Rule::ScriptPunctuation], &scripts);
    assert_rules(
        Level::Hazards,
        &[],
        &[
            ("a.md", "a \u{2014} b"),
            ("a.ps1", "# caf\u{e9}"),
            (
                "a.ps1",
                "# \u{41c}\u{43e}\u{441}\u{43a}\u{432}\u{430} \u{2014} \u{441}\u{442}\u{43e}\u{43b}\u{438}\u{446}\u{430}",
            ),
        ],
    );
    assert_text_rules(
        Level::Lookalikes,
        &[Rule::Lookalike],
        &[
            "caf\u{e9} \u{2014} b",
            "don\u{2019}t",
            "it\u{2019}s",
            "a\u{a0}b",
            "a \u{2192} b",
            "f\u{ff08}x\u{ff09}",
            "\u{394}t \u{2212} 1",
        ],
    );
}

#[test]
fn strict_reports_all_non_ascii_except_bom() {
    assert_text_rules(
        Level::Strict,
        &[Rule::NonAscii],
        &[
            "\u{e9}",
            "\u{1f600}",
            "\u{41c}\u{43e}\u{441}\u{43a}\u{432}\u{430} \u{2014} \u{441}\u{442}\u{43e}\u{43b}\u{438}\u{446}\u{430}",
        ],
    );
    assert_text_rules(Level::Strict, &[], &["\u{feff}plain"]);
}

#[test]
fn finding_has_position_and_replacement_but_omits_character() {
    let actual: Vec<_> =
        scan_ascii("a.txt", "\u{e9}\r\n\u{e9}\u{1f600} \u{2014} p\u{430}ss\u{200b}", Level::Lookalikes)
            .iter()
            .map(|finding| {
                format!(
                    "{}:{} {} {}",
                    finding.line,
                    finding.column,
                    <&str>::from(finding.rule),
                    finding.format_message()
                )
            })
            .collect();
    assert_eq!(
        actual,
        [
            "2:4 lookalike U+2014 EM DASH; write \"--\"",
            "2:7 mixed-script U+0430 CYRILLIC SMALL LETTER A in a Latin word; write \"a\"",
            "2:10 invisible U+200B ZERO WIDTH SPACE; delete it, or write it as an escape",
        ]
    );
}
