use gatepost_scan::leak::{Options, Scanner};

use super::{find_kind, try_scan};

fn scan_secrets(toml: &str, path: &str, text: &str) -> Result<Vec<String>, String> {
    let leaks = try_scan(&Options { gitleaks_toml: Some(toml), ..Options::default() }, path, text)?;
    Ok(leaks.into_iter().map(|leak| leak.secret).collect())
}

#[test]
fn patterns_use_go_regex_semantics() {
    for (pattern, text, expected) in [
        (r"k\w+", "kab\u{E9}", "kab"),
        (r"k\d+", "k1\u{663}", "k1"),
        (r"k\S+", "ka\u{A0}b c", "ka\u{A0}b"),
        (r"\bkey", "\u{E9}key", "key"),
        (r"\${{a}}{2}", "${{a}}}", "${{a}}}"),
        (r"a{,2}", "a{,2}", "a{,2}"),
        (r"k[\w-.]+", "ka-b.c/", "ka-b.c"),
        (r"k[][a&&b~~]+", "k[&~]c", "k[&~]"),
        (r"k[[:digit:]a-c-e]+", "k1b-ed", "k1b-e"),
        (r"\<\Qa.b\E\>", "<axb> <a.b>", "<a.b>"),
        (r"(?i)K\p{Greek}\x{41}", "k\u{3B1}a", "k\u{3B1}a"),
    ] {
        let toml = format!("[[rules]]\nid = 'own'\nregex = '''{pattern}'''");
        assert_eq!(scan_secrets(&toml, "a.txt", text).unwrap(), [expected], "{pattern}");
    }
}

#[test]
fn rule_fields_and_allowlists_filter_matches() {
    for (fields, expected) in [
        ("", "aaaa wxyz"),
        ("secretGroup = 2", "1 2"),
        ("entropy = 1", "wxyz"),
        ("keywords = ['PIN']", "aaaa wxyz"),
        ("keywords = ['absent']", ""),
        ("path = 'yml$'", ""),
        ("[rules.allowlist]\nstopwords = ['XY']", "aaaa"),
        ("[[rules.allowlists]]\nregexes = ['^a+$']", "wxyz"),
        ("[[rules.allowlists]]\nregexTarget = 'match'\nregexes = ['pin=a']", "wxyz"),
        ("[[rules.allowlists]]\nregexTarget = 'line'\nregexes = ['old$']", "aaaa"),
        ("[allowlist]\npaths = ['^src/']\nregexes = ['^a']", ""),
        ("[[allowlists]]\ncondition = 'AND'\npaths = ['^src/']\nregexes = ['^a']", "wxyz"),
        ("[[allowlists]]\ntargetRules = ['other']\npaths = ['^src/']", "aaaa wxyz"),
    ] {
        let toml = format!("\u{FEFF}[[rules]]\r\nid = 'own'\nregex = 'pin=([a-z]+)(\\d)'\n{fields}");
        assert_eq!(
            scan_secrets(&toml, "src/a.txt", "pin=aaaa1\npin=wxyz2 old\n").unwrap().join(" "),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn path_only_rule_reports_file() {
    let toml = "[[rules]]\nid = 'store'\npath = '\\.p12$'";
    assert_eq!(scan_secrets(toml, "a.p12", "").unwrap(), ["a.p12"]);
    assert!(scan_secrets(toml, "a.txt", "").unwrap().is_empty());
}

#[test]
fn allowlists_suppress_built_in_findings() {
    for (toml, count) in [
        ("[allowlist]\npaths = ['^vendor/']", 0),
        ("[allowlist]\npaths = ['^src/']", 1),
        ("[extend]\nuseDefault = true\ndisabledRules = ['generic-api-key']", 0),
        ("[[rules]]\nid = 'generic-api-key'\n[rules.allowlist]\nregexTarget = 'match'\nregexes = ['webhook']", 0),
        ("[[rules]]\nid = 'jwt'\n[rules.allowlist]\npaths = ['.']", 1),
    ] {
        assert_eq!(
            scan_secrets(toml, "vendor/a.py", &find_kind("generic-secret").generate_violation(1)).unwrap().len(),
            count,
            "{toml}"
        );
    }
}

#[test]
fn invalid_config_error_names_location() {
    for (toml, location) in [
        ("title = 'a'\n[[rules]\n", "line 2"),
        ("[allowlist]\n\nregexTarget = 'hidden'", "line 3"),
        ("[[rules]]\nregex = 'a'", "rule number 1"),
        ("[[rules]]\nid = 'own'\nregex = '(hidden'", "rule \"own\""),
        ("[[rules]]\nid = 'own'\nregex = 'a'\nsecretGroup = 1", "rule \"own\""),
        ("[[rules]]\nid = 'own'\nregex = 'a'\n[allowlist]\nregexes = ['(hidden']", "allowlist 1"),
    ] {
        let error = scan_secrets(toml, "a.txt", "a").unwrap_err();
        assert!(error.contains(location) && !error.contains("hidden"), "{error}");
    }
}

#[test]
fn unusable_references_are_noted() {
    let toml = "[extend]\npath = '../base.toml'\n[[rules]]\nid = 'own'\nregex = 'a'\n[[rules.required]]\nid = 'other'";
    let options = Options { gitleaks_toml: Some(toml), gitleaks_ignore: Some("tests/*"), ..Options::default() };
    assert_eq!(Scanner::new(&options).unwrap().notes().len(), 3);
}

#[test]
fn keys_match_in_any_case_and_values_are_weakly_typed() {
    for (fields, expected) in [
        ("SECRETGROUP = '2'", "1 2"),
        ("Entropy = '1.5'", "wxyz"),
        ("keywords = 'absent,pin'", "aaaa wxyz"),
        ("Keywords = 'absent'", ""),
        ("path = ''", "aaaa wxyz"),
        ("skipreport = 'true'", ""),
        ("[Rules.AllowLists]\nCondition = 'And'\nPaths = '^src/'\nStopWords = 'xy'", "aaaa"),
        ("[extend]\ndisabledRules = ['own']", "aaaa wxyz"),
        ("[[Rules]]\nid = 'own'\nregex = 'old'", "old"),
    ] {
        let toml = format!("[[Rules]]\nID = 'own'\nRegex = 'pin=([a-z]+)(\\d)'\n{fields}");
        assert_eq!(
            scan_secrets(&toml, "src/a.txt", "pin=aaaa1\npin=wxyz2 old\n").unwrap().join(" "),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn composite_rule_matches_only_near_its_required_rule() {
    for (distance, expected) in [("", "pin1 pin2"), ("withinLines = 1", "pin1"), ("withinColumns = 2", "pin2")] {
        let toml = format!(
            "[[rules]]\nid = 'user'\nregex = 'user'\nskipReport = true\n\
             [[rules]]\nid = 'own'\nregex = 'pin\\d'\n[[rules.required]]\nid = 'user'\n{distance}"
        );
        assert_eq!(scan_secrets(&toml, "a.txt", "user pin1\n\npin2\n").unwrap().join(" "), expected, "{distance}");
        assert!(scan_secrets(&toml, "a.txt", "pin1").unwrap().is_empty());
    }
}
