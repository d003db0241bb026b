//! Commands that rewrite a user's file, and the bytes that they must preserve.

use crate::{create_installed_repo, create_repo, encode_utf16le};

const OLD_LINE: &str = "old \u{2014} line\n";
const NEW_LINE: &str = "new \u{2014} line\n";

#[test]
fn fix_preserves_strings_code_and_data() {
    let repo = create_repo();
    repo.write("a.py", "os.system(\"echo done \u{2192} notes.md\")\n")
        .write("package.json", "{\"scripts\": {\"x\": \"echo done \u{2192} notes.md\"}}\n")
        .write("a.js", "const pattern = /loading\u{2026}/;\n")
        .write("a.jsx", "const link = <a>next \u{2192} page</a>;\n");
    let before = repo.snapshot_files(&[".git"]);
    repo.sh("gatepost-ascii --fix").assert_exit_code(1).assert_contains("4 findings");
    repo.assert_unchanged(&before, &[".git"]);
}

#[test]
fn suggested_fix_rewrites_only_the_lines_that_the_commit_adds() {
    for commit in ["git commit -am Add", "git add n.md && git commit -m Add"] {
        let repo = create_installed_repo();
        repo.write("n.md", OLD_LINE).commit_without_hooks().write("n.md", format!("{OLD_LINE}{NEW_LINE}"));
        let command = repo.sh(commit).assert_refused("ascii/lookalike").suggested_command();
        repo.write("n.md", format!("later \u{2014} edit\n{OLD_LINE}{NEW_LINE}")).sh(&command).assert_success();
        assert_eq!(repo.read("n.md"), format!("later \u{2014} edit\n{OLD_LINE}new -- line\n"));
    }
}

#[test]
fn fix_preserves_allowed_lines() {
    let (repo, allowed) = (create_repo(), format!("a \u{2014} b gatepost{}allow a quotation\n", ':'));
    repo.write("n.md", format!("{allowed}{NEW_LINE}")).sh("gatepost-ascii --fix n.md").assert_success();
    assert_eq!(repo.read("n.md"), format!("{allowed}new -- line\n"));
}

#[test]
fn allow_appends_without_changing_existing_bytes() {
    const ENTRY: &str = "ascii-0123456789abcdef why";
    let repo = create_repo();
    for (existing, expected_suffix) in [
        (b"# \xcf\xf0\xe8\xe2\xe5\xf2".to_vec(), format!("\n{ENTRY}\n").into_bytes()),
        ("\u{feff}# list\n".into(), format!("{ENTRY}\n").into_bytes()),
        (encode_utf16le("\u{feff}# list\r\n"), encode_utf16le(&format!("{ENTRY}\r\n"))),
    ] {
        repo.write(".gatepost-allow", &existing)
            .sh("gatepost allow ascii-0123456789abcdef --reason why")
            .assert_success();
        assert_eq!(std::fs::read(repo.path(".gatepost-allow")).unwrap(), [existing, expected_suffix].concat());
    }
}

#[test]
fn commit_that_replaces_legacy_bytes_with_replacement_characters_is_refused() {
    let repo = create_installed_repo();
    repo.write("n.txt", b"first\ncaf\xe9\n").commit().assert_success();
    repo.write("n.txt", "first\ncaf\u{fffd}\n").commit().assert_refused("ascii/mojibake").assert_contains("n.txt:2:4");
    repo.write("n.txt", "first\ncaf\u{e9}\n").commit().assert_success();
}
