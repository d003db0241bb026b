use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use gatepost_scan::leak::{GITLEAKS_RULE, HOME_PATH, IP_ADDRESS, PRIVATE_WORD, kinds};

use super::{collect_rule_ids, find_kind, generate_key, scan_content};

#[test]
fn braced_guid_is_not_reported() {
    assert_eq!(scan_content(r#"const ACCOUNT_PASSWORD: &str = "_XY_{7C1E59D3-4A82-4F6B-9E07-B35D28A6C914}";"#), []);
}

#[test]
fn every_kind_reports_violation_and_passes_negative_control() {
    for kind in kinds() {
        for seed in 0..gatepost_scan::leak::TESTED_SEED_COUNT {
            let (violation, negative_control) = (kind.generate_violation(seed), kind.generate_negative_control(seed));
            assert_eq!(collect_rule_ids(&scan_content(&violation)), [kind.id()], "{violation}");
            assert_eq!(scan_content(&negative_control), [], "{negative_control}");
        }
    }
}

#[test]
fn all_violations_in_one_file_are_reported() {
    let ids: Vec<&str> = kinds().iter().map(|kind| kind.id()).collect();
    for seed in 0..2 {
        assert_eq!(
            collect_rule_ids(&scan_content(
                kinds().iter().map(|kind| kind.generate_violation(seed)).collect::<String>()
            )),
            ids
        );
        assert_eq!(
            scan_content(kinds().iter().map(|kind| kind.generate_negative_control(seed)).collect::<String>()),
            []
        );
    }
}

#[test]
fn doctor_sample_files_report_each_kind_once() {
    for batch in kinds().chunks(gatepost_scan::leak::KINDS_PER_TEST_FILE) {
        let expected: Vec<_> = batch.iter().map(|kind| kind.id()).collect();
        for seed in 0..gatepost_scan::leak::TESTED_SEED_COUNT {
            let violations: String = batch.iter().map(|kind| kind.generate_violation(seed)).collect();
            assert_eq!(collect_rule_ids(&super::scan_file("keys.txt", &violations)), expected, "seed {seed}");
        }
    }
}

#[test]
fn documented_rule_ids_match_table() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/leak.md")).unwrap();
    let section = manual.split("\n## ").find(|section| section.starts_with("Rule ids")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    let listed: BTreeSet<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    let catalog =
        [include_str!("../../../src/leak/catalog/prefixes.txt"), include_str!("../../../src/leak/catalog/issuers.txt")];
    let catalog_rows = catalog.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#'));
    let listed: BTreeSet<&str> =
        listed.into_iter().chain(catalog_rows.filter_map(|row| row.split_whitespace().next())).collect();
    let others = [HOME_PATH, PRIVATE_WORD, IP_ADDRESS, GITLEAKS_RULE];
    assert_eq!(listed, kinds().iter().map(|kind| kind.id()).chain(others).collect());
    assert_eq!(listed.len(), kinds().len() + others.len(), "an id is used twice");
    assert!(kinds().len() > 400);
}

#[test]
fn findings_never_show_the_value() {
    for kind in kinds() {
        let leak = scan_content(kind.generate_violation(1)).remove(0);
        assert!(leak.message.is_ascii());
        assert!(!format!("{leak:?}").contains(&leak.secret[leak.secret.len() - 8..]), "{leak:?}");
    }
}

#[test]
fn keys_are_found_in_utf16_and_among_nul_bytes() {
    for kind in kinds() {
        let text = format!("first\r\n{}", kind.generate_violation(2));
        let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            bom.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        for content in [
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
            utf16("\u{FEFF}", u16::to_le_bytes),
            utf16("\u{FEFF}", u16::to_be_bytes),
            [b"\0\x01\x02\xFF".repeat(50).as_slice(), text.as_bytes(), b"\0"].concat(),
        ] {
            let actual: Vec<_> = scan_content(content).iter().map(|leak| (leak.rule, leak.line == 1)).collect();
            assert_eq!(actual, [(kind.id(), false)]);
        }
    }
}

#[test]
fn keys_are_found_under_one_layer_of_base64_at_every_alignment() {
    for kind in kinds() {
        let secret = generate_key(kind.id(), 3);
        for shift in 0..4 {
            let plain = " ".repeat(shift) + &kind.generate_violation(3);
            let standard = STANDARD.encode(&plain);
            let lines: Vec<&str> = standard.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
            for text in [
                format!("data: {standard}"),
                format!("data: |\r\n  {}\r\n", lines.join("\r\n  ")),
                format!("https://northwind.net/{}/{}", "v".repeat(shift), URL_SAFE_NO_PAD.encode(&plain)),
            ] {
                let actual: Vec<_> = scan_content(&text).into_iter().map(|leak| (leak.rule, leak.secret)).collect();
                assert_eq!(actual, [(kind.id(), secret.clone())], "{text}");
            }
        }
    }
}

#[test]
fn prefixed_key_is_reported_once_in_any_context() {
    for template in [
        "@",
        "GITHUB_TOKEN=@",
        r#"{"log":"first\n@\n"}"#,
        "https://bot:@\u{40}github.com/a/b.git",
        "?next=a%3Ftoken%3D@&b=1",
        "Authorization: Bearer @",
        "${TOKEN:-@}",
        "\u{5BC6}\u{94A5}@\u{3002}",
    ] {
        let secret = generate_key("github-token", 4);
        let leaks = scan_content(template.replacen('@', &secret, 1));
        assert_eq!(collect_rule_ids(&leaks), ["github-token"], "{template}");
        assert_eq!(leaks[0].secret, secret);
    }
}

#[test]
fn generic_secret_is_found_in_any_assignment_syntax() {
    for template in [
        "export DB_PASSWORD=@",
        "  client_secret: @ # rotate",
        r#"{"apiKey":"@"}"#,
        r#""{\"access_token\": \"@\"}""#,
        r#"const API_KEY: &'static str = "@";"#,
        r#"authToken := "@""#,
        "'secret' => '@',",
        "define('AUTH_KEY', '@');",
        r#"#define API_TOKEN "@""#,
        r#"builder.setPassword("@")"#,
        "<password>@</password>",
        r#"<add key="ApiKey" value="@" />"#,
        "https://northwind.net/v1?api_key=@&page=2",
        "X-Api-Key: @",
        "Server=db;Pwd=@;",
        "//registry.northwind.net/:_authToken=@",
    ] {
        let secret = generate_key("generic-secret", 5);
        let leaks = scan_content(template.replace('@', &secret));
        assert_eq!(collect_rule_ids(&leaks), ["generic-secret"], "{template}");
        assert_eq!(leaks[0].secret, secret);
    }
}

#[test]
fn private_key_is_normalized_across_quoting_styles() {
    let pem = find_kind("rsa-private-key").generate_violation(6);
    for (text, last_line) in [
        (pem.clone(), 8),
        (pem.replace('\n', "\r\n    "), 8),
        (pem.replace('\n', "\\n"), 1),
        (pem.replace('\n', "\\\\r\\\\n"), 1),
        (pem.replace('\n', "\\n\" +\n  \""), 8),
    ] {
        let leak = scan_content(&text).remove(0);
        assert_eq!((leak.line, leak.column, leak.last_line), (1, 1, last_line), "{text}");
        assert_eq!(leak.secret, generate_key("rsa-private-key", 6));
    }
}

#[test]
fn inline_waiver_applies_only_to_its_line() {
    let secret = generate_key("npm-token", 7);
    let leaks = scan_content(format!("\u{E9} {secret} # gitleaks:allow\n{secret}\n"));
    let actual: Vec<_> = leaks.iter().map(|leak| (leak.line, leak.column, leak.waived_inline)).collect();
    assert_eq!(actual, [(1, 3, true), (2, 1, false)]);
}

/// The samples are published by third parties, so this test is independent of the generator.
#[test]
fn checksums_match_published_samples() {
    for (id, parts) in [
        ("github-token", ["ghp_", "zQWBuTSOoRi4A9s", "pHcVY5ncnsDkxkJ", "0mLq17"]),
        ("npm-token", ["npm_", "qkJaB6MffYVzZXW", "qmcoF49yrUxP3wf", "0LsakP"]),
        ("grafana-token", ["glsa_", "yscW25imSKJIuav8", "zF37RZmnbiDvB05G", "_fcaaf58a"]),
        ("age-secret-key", ["AGE-SECRET-KEY-1", "N9JEPW6DWJ0ZQUDX63F5A03GX8", "QUW7PXDE39N8UYF82VZ9PC8UFS", "3M7XA9"]),
    ] {
        assert_eq!(collect_rule_ids(&scan_content(parts.concat())), [id]);
        assert_eq!(scan_content([parts[0], parts[2], parts[1], parts[3]].concat()), []);
    }
}

#[test]
fn keys_are_found_at_any_character_width_in_mixed_files() {
    let secret = generate_key("github-token", 8);
    let line = format!("\u{4E2D}\u{6587}\u{4E2D}{secret}\u{4E2D}\n");
    let encode_utf16 = crate::support::encode_utf16;
    let encode_utf32 = |to_bytes: fn(u32) -> [u8; 4]| line.chars().map(u32::from).flat_map(to_bytes).collect();
    let contents: [Vec<u8>; 8] = [
        encode_utf16(&line, u16::to_le_bytes),
        encode_utf16(&line, u16::to_be_bytes),
        encode_utf32(u32::to_le_bytes),
        encode_utf32(u32::to_be_bytes),
        [b"PORT=1\n".repeat(2001), encode_utf16(&line, u16::to_le_bytes)].concat(),
        [b"\x7fELF\0\0\x01".to_vec(), encode_utf16(&line, u16::to_le_bytes)].concat(),
        [encode_utf16("\u{FEFF}PORT=1\r\n", u16::to_le_bytes), format!("K={secret}").into()].concat(),
        [b"caf\xe9 ", secret.as_bytes(), b"\xe9"].concat(),
    ];
    for (index, content) in contents.into_iter().enumerate() {
        assert_eq!(
            Vec::from_iter(scan_content(content).into_iter().map(|leak| leak.secret)),
            [secret.as_str()],
            "row {index}"
        );
    }
}
