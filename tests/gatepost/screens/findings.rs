use insta::assert_snapshot;

use crate::{MARKER, create_installed_repo, create_repo, generate_token};

const SGR_RED: &str = "\x1b[31m";

#[test]
fn commit_hook_shows_source_lines_with_carets() {
    let repo = create_installed_repo();
    repo.write("notes.md", "The parser\nWait \u{2014} then go\n").write("settings.ini", generate_token(1).0);
    let terminal = repo.run_in_terminal("git add -A && git commit -m Change", 1);
    assert!(terminal.get_raw_output().contains(SGR_RED));
    assert_snapshot!(terminal.to_snapshot(), @r#"
    notes.md:2:6: ascii/lookalike: U+2014 EM DASH; write "--"
      [ascii-[ID]]
       2 | Wait \u{2014} then go
         |      ^^^^^^^^

    settings.ini:1:7: leak/github-token: GitHub token (ghs_..., 40 characters)
      [leak-[ID]]
       1 | key = ************
         |       ^^^^^^^^^^^^

    next: gatepost-ascii --level lookalikes --fix --lines [ID]:1-2 -- notes.
    md
    if one is a false positive: gatepost allow ascii-[ID] --reason "why"
    gatepost: commit refused. Fix it and stage the fix, or pass with
      GATEPOST_OVERRIDE="reason" git commit ...
    "#);
}

#[test]
fn source_line_masks_every_credential_even_without_leak_gate() {
    let (repo, tokens) = (create_repo(), [1, 2].map(|seed| generate_token(seed).1));
    repo.write("a.py", format!("pair = [\"{}\", \"\u{202e}\", \"{}\"]  # gitleaks:allow\n", tokens[0], tokens[1]));
    assert_snapshot!(repo.run_in_terminal("gatepost-ascii a.py", 1).to_snapshot(), @r#"
    a.py:1:54: ascii/bidi: U+202E RIGHT-TO-LEFT OVERRIDE; delete it, or write it as
      an escape [ascii-[ID]]
       1 | pair = ["************", "\u{202e}", "************"]  # gitleaks:allow
         |                          ^^^^^^^^

    if one is a false positive: gatepost allow ascii-[ID] --reason "why"
    1 finding; read 1 file
    "#);
}

#[test]
fn source_line_masks_repeated_credential_and_weak_password_in_credential_file() {
    let (repo, (line, token)) = (create_repo(), generate_token(1));
    repo.write("a.py", format!("{line}copy = x{token}x \u{202e}\n")).write(".env", "DB_PASS=abc\u{202e}def\n");
    let text = repo.run_in_terminal("gatepost-ascii a.py .env", 1).get_text();
    assert!(text.contains("copy = x************x") && text.contains("DB_PASS=************\n"), "{text}");
}

#[test]
fn source_line_is_escaped_and_cut_around_column() {
    let repo = create_repo();
    let line = format!("{}\x1b[2J\t\u{202e} {}\n", "left ".repeat(500), "right ".repeat(500));
    assert_snapshot!(repo.write("a.py", line).run_in_terminal("gatepost check a.py", 1).to_snapshot(), @r#"
    a.py:1:2506: ascii/bidi: U+202E RIGHT-TO-LEFT OVERRIDE; delete it, or write it
      as an escape [ascii-[ID]]
       1 | ...t left left left \u{1b}[2J    \u{202e} right right right right righ...
         |                                  ^^^^^^^^

    if one is a false positive: gatepost allow ascii-[ID] --reason "why"
    1 finding; read 1 file
    "#);
}

#[test]
fn color_follows_option_then_environment_then_terminal() {
    let repo = create_repo();
    repo.write("a.rs", MARKER);
    for (script, has_color, has_caret) in [
        ("gatepost check a.rs", true, true),
        ("NO_COLOR=1 gatepost check a.rs", false, true),
        ("TERM=dumb gatepost check a.rs", false, true),
        ("gatepost --color never check a.rs", false, true),
        ("gatepost-placeholders --color=never a.rs", false, true),
        ("NO_COLOR=1 gatepost check --color always a.rs | cat", true, true),
        ("CLICOLOR_FORCE=1 gatepost check a.rs | cat", false, false),
        ("gatepost check --color always --json a.rs", false, false),
    ] {
        let output = repo.run_in_terminal(&format!("{script}; true"), 0).get_raw_output();
        assert!(output.contains("placeholder/temporary"), "{script}: {output}");
        assert_eq!((output.contains('\x1b'), output.contains('^')), (has_color, has_caret), "{script}: {output}");
    }
}

#[test]
fn color_option_does_not_hide_command_under_lock() {
    create_installed_repo()
        .sh("gatepost explain -- 'gatepost --color never lock db -- git commit --no-verify'")
        .assert_refused("bypass/no-verify");
}
