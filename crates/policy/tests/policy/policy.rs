use gatepost_core::paths::RepoPath;
use gatepost_fixtures::TestEnvironment;
use gatepost_policy::{self as policy, Globs};

#[test]
fn policy_parsing_ignores_encoding_and_line_endings() {
    let source = "{\n  \"exclude\": { \"ascii\": [\"caf\u{e9}/**\"] }\n}\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{source}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    for encoded in [
        source.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{source}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(policy::parse_policy("p", &encoded), Ok(policy::parse_policy("p", source.as_bytes()).unwrap()));
    }
}

#[test]
fn parse_error_reports_cause_and_line() {
    let cases: [(&[u8], &str); 14] = [
        (b"{\n\"ascii\": {\n\"levle\": 1}}", "p line 3: unknown key \"levle\"; did you mean \"level\""),
        (b"{\"gates\": {\"colision\": \"off\"}}", "did you mean \"collision\""),
        (b"{\"protectedRefs\": \"main\"}", "expected a sequence"),
        (b"{\"protectedRefs\": [\"a b\"]}", "is not a ref name"),
        (b"{\"trunk\": \"\"}", "is not a branch name"),
        (b"{\"exclude\": {\"ascii\": [\"*.{a,b}\"]}}", "has braces"),
        (b"{\"exclude\": {\"ascii\": [\"docs\\\\old\"]}}", "has a backslash"),
        (b"{\"placeholder\": {\"markers\": [\"\"]}}", "would match everywhere"),
        (b"{\"trunk\": \"a\",\n\"trunk\": \"b\"}", "line 2: duplicate field"),
        (b"{\n// why\n}", "line 2: key must be a string; JSON has no comments"),
        (b"{\"trunk\": \"caf\xe9\"}", "save it as UTF-8"),
        (b"```json\n{}\n```", "line 1: expected value; remove the Markdown fence"),
        (b"[]", "expected a map"),
        (b"", "is empty"),
    ];
    for (text, expected_message) in cases {
        let error = policy::parse_policy("p", text).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{error}");
    }
}

#[test]
fn globs_match_git_check_ignore() {
    let repo = TestEnvironment::new("").create_directory("repo");
    repo.sh("git init -q").assert_success();
    let paths = ["a.ps1", "x/a.ps1", "docs", "docs/a.md", "docs/deep/b.md", "x/docs/c.md", "docs-2/a.md", "A.PS1"];
    for pattern in [
        "*.ps1",
        "/a.ps1",
        "docs",
        "docs/",
        "docs/*",
        "docs/**",
        "docs/*.md",
        "**/docs/*.md",
        "d?cs/**/b.md",
        "[a-z].*",
    ] {
        let ignored =
            repo.write(".gitignore", pattern).sh("git check-ignore --stdin").input(paths.join("\n")).run().stdout;
        let globs: Globs = serde_json::from_value(serde_json::json!([pattern])).unwrap();
        let matched: Vec<_> = paths.into_iter().filter(|path| globs.matches(&RepoPath::new(*path))).collect();
        assert_eq!(matched, ignored.lines().collect::<Vec<_>>(), "{pattern}");
    }
}

#[test]
fn unknown_name_gets_suggestion_only_for_near_match() {
    let cases = [
        (r#"{"direct_push": 1}"#, "did you mean \"directPush\"?"),
        (r#"{"gates": {"ascii": "warning"}}"#, "did you mean \"warn\"? (one of: deny, warn, off)"),
        (r#"{"gates": {"ascii": "on"}}"#, "expected one of: deny, warn, off"),
        (r#"{"directPush": "true"}"#, "expected one of: nobody, people, anyone"),
        (r#"{"hooks": 1}"#, "`gatepost schema` prints the valid ones"),
        (r#"{"gates": {"lint": "off"}}"#, "`gatepost schema` prints the valid ones"),
    ];
    for (text, expected_hint) in cases {
        let error = policy::parse_policy("p", text.as_bytes()).unwrap_err().to_string();
        assert!(error.ends_with(&format!("; {expected_hint}")), "{error}");
    }
}
