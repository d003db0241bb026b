use gatepost_fixtures::Checkout;

use crate::{MARKER, TEMPORARY, UNTRACKED_MARKER, create_environment, create_repo, encode_utf16le};

fn create_directory_outside_repository() -> Checkout {
    let directory = create_environment().create_directory("plain");
    directory
        .write("a.txt", "caf\u{e9}\n")
        .write(".hidden/b.txt", "fine\n")
        .write("c.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    directory.sh("ln -s a.txt link").assert_success();
    directory
}

#[test]
fn ascii_level_defaults_to_strict_outside_repository() {
    let directory = create_directory_outside_repository();
    directory
        .sh("gatepost-ascii")
        .assert_exit_code(1)
        .assert_contains("a.txt:1:4: ascii/non-ascii: U+00E9 LATIN SMALL LETTER E WITH ACUTE");
    directory.sh("gatepost-ascii --level lookalikes .").assert_success();
}

#[test]
fn summary_counts_read_and_skipped_files() {
    create_directory_outside_repository()
        .sh("gatepost-ascii")
        .assert_exit_code(1)
        .assert_contains("read 2 files, skipped 2 (1 binary, 1 link)");
}

#[test]
fn symlink_argument_is_followed() {
    let directory = create_directory_outside_repository();
    let report = directory.sh("gatepost-ascii --format json link").assert_exit_code(1).parse_json();
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["path"], &report["findings"][0]["column"]),
        (&"deny".into(), &"link".into(), &4.into())
    );
}

#[test]
fn level_precedence_is_flag_then_policy_then_strict() {
    let repo = create_repo();
    repo.write("c.txt", "caf\u{e9}\n").sh("gatepost-ascii c.txt").assert_exit_code(1);
    repo.write("gatepost.json", r#"{"ascii": {"level": "hazards"}, "gates": {"ascii": "off"}}"#)
        .sh("gatepost-ascii c.txt")
        .assert_success();
    repo.sh("gatepost-ascii --level strict c.txt").assert_exit_code(1);
}

#[test]
fn path_without_files_exits_2_unless_there_is_a_finding() {
    let directory = create_environment().create_directory("plain");
    directory.write("a.rs", MARKER).create_subdirectory("empty");
    directory.sh("gatepost-placeholders missing").assert_exit_code(2).assert_contains("missing does not exist");
    directory.sh("gatepost-placeholders empty").assert_exit_code(2).assert_contains("holds no file");
    directory.sh("gatepost-placeholders missing a.rs").assert_exit_code(1).assert_contains("does not exist");
    directory.sh("gatepost-placeholders --staged a.rs").assert_exit_code(2);
}

#[test]
fn staged_range_and_all_options_select_expected_files() {
    let repo = create_repo();
    repo.sh("gatepost-placeholders --staged").assert_success().assert_contains("nothing to scan");
    repo.sh("gatepost-placeholders --range HEAD..HEAD").assert_success().assert_contains("nothing to scan");
    repo.write("old.rs", MARKER)
        .commit_without_hooks()
        .write("staged.rs", UNTRACKED_MARKER)
        .write("untracked.rs", MARKER);
    repo.sh("git add staged.rs && gatepost-placeholders --staged")
        .assert_refused("placeholder/untracked")
        .assert_contains("1 finding;");
    repo.sh("gatepost-placeholders --range origin/main..").assert_refused(TEMPORARY).assert_contains("1 finding;");
    repo.create_subdirectory("deep")
        .sh("gatepost-placeholders --all")
        .assert_exit_code(1)
        .assert_contains("2 findings")
        .assert_not_contains("untracked.rs");
    repo.sh("gatepost-placeholders --range nowhere..HEAD")
        .assert_exit_code(2)
        .assert_contains("\"nowhere\" is not a commit");
}

#[test]
fn exclusions_apply_to_explicit_paths_but_gitignore_does_not() {
    let repo = create_repo();
    repo.write("gatepost.json", r#"{"exclude": {"placeholder": ["vendor/**"]}}"#).write(".gitignore", "out.rs\n");
    repo.write("vendor/x.rs", MARKER)
        .write("out.rs", MARKER)
        .sh("gatepost-placeholders")
        .assert_success()
        .assert_contains("1 excluded");
    repo.create_subdirectory("vendor").sh("gatepost-placeholders x.rs").assert_success().assert_contains("1 excluded");
    repo.sh("gatepost-placeholders out.rs").assert_exit_code(1);
}

#[test]
fn fix_changes_only_fixable_characters() {
    let directory = create_environment().create_directory("plain");
    directory
        .write("a.md", "one \u{2192} two\u{2026}\r\ncaf\u{e9}\r\n")
        .write("wide.txt", encode_utf16le("\u{feff}a \u{2013} b\r\n"));
    directory
        .sh("chmod 750 a.md && ln -s a.md link && gatepost-ascii --fix link wide.txt")
        .assert_exit_code(1)
        .assert_contains("replaced 2 characters")
        .assert_contains("1 finding;");
    assert_eq!(directory.read("a.md"), "one -> two...\r\ncaf\u{e9}\r\n");
    assert_eq!(std::fs::read(directory.path("wide.txt")).unwrap(), encode_utf16le("\u{feff}a - b\r\n"));
    directory.sh("test -L link && ls -l a.md").assert_success().assert_contains("-rwxr-x---");
}

#[test]
fn oversized_file_exits_2() {
    let directory = create_environment().create_directory("plain");
    std::fs::File::create(directory.path("huge")).unwrap().set_len(1 << 30).unwrap();
    directory.sh("gatepost-ascii huge").assert_exit_code(2).assert_contains("over the limit");
}

#[test]
fn findings_over_limit_are_counted() {
    let directory = create_environment().create_directory("plain");
    directory
        .write("many.txt", "\u{e9}\n".repeat(1000))
        .sh("gatepost-ascii many.txt")
        .assert_exit_code(1)
        .assert_contains("1000 findings (800 not listed)");
}

#[test]
fn closed_stdout_is_not_an_error() {
    let directory = create_environment().create_directory("plain");
    directory.write("many.txt", "\u{e9}\n".repeat(1000));
    directory.sh("gatepost-ascii many.txt | head -n 1").assert_success().assert_not_contains("pipe");
}

#[test]
fn hangul_filler_passes_in_character_literal_but_not_identifier() {
    let directory = create_environment().create_directory("plain");
    directory.write("table.rs", "('\u{115f}', '\u{1160}'),\n").sh("gatepost check").assert_success();
    directory
        .write("name.js", "const { a, \u{3164} } = query;\n")
        .sh("gatepost check")
        .assert_refused("ascii/invisible");
}

#[test]
fn mixed_script_word_passes_only_in_test_data() {
    let directory = create_environment().create_directory("plain");
    directory.write("testdata/cases.toml", "p\u{430}ssword\n").sh("gatepost check").assert_success();
    directory.write("src/login.py", "p\u{430}ssword\n").sh("gatepost check").assert_refused("ascii/mixed-script");
}
