use gatepost_clients::Dialect;
use gatepost_fixtures::run_isolated;
use gatepost_hooks::agent::analyze_command;
use gatepost_hooks::skipped_discard::has_skipped_discard;

/// Asserts `has_skipped_discard` for each of `commands`, placed on one line after a syntax error.
#[track_caller]
fn assert_after_syntax_error(commands: &[&str], expected: bool) {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        for command in commands {
            let line = format!("true ;; | {command}");
            let analysis = analyze_command(Dialect::Bash, &line, &repo.root);
            assert!(analysis.effects.is_empty() && !analysis.unchecked.is_empty(), "{line}: {analysis:?}");
            assert_eq!(has_skipped_discard(Dialect::Bash, &line, &repo.root, &analysis), expected, "{line}");
        }
    });
}

#[test]
fn discard_in_skipped_text_is_detected() {
    let commands = ["rm a.txt", "git reset --hard", "env A=1 git clean -fd", "find . -delete", "xargs rm"];
    assert_after_syntax_error(&commands, true);
}

#[test]
fn skipped_text_without_discard_is_ignored() {
    assert_after_syntax_error(&["ls", "echo rm a.txt", "find . -name rm.txt", "xargs cat"], false);
}

#[test]
fn fully_analyzed_command_has_no_skipped_discard() {
    run_isolated(|environment| {
        let (repo, command) = (environment.create_clone("repo", ""), "echo 'x; rm a.txt'");
        let analysis = analyze_command(Dialect::Bash, command, &repo.root);
        assert!(!has_skipped_discard(Dialect::Bash, command, &repo.root, &analysis));
    });
}
