//! The files that configure the leak scan, and keys in test directories.

use crate::exceptions::find_allow_command;
use crate::{LEAK, create_installed_repo, create_repo, generate_credential, generate_token};

const WORDS_FILE: &str = ".git/gatepost/private-words.txt";

#[test]
fn private_key_in_a_test_directory_is_refused_until_allowed() {
    let repo = create_installed_repo();
    for (seed, path) in (1..).zip(["examples/deploy_key", "tests/server.pem"]) {
        let output = repo
            .write(path, generate_credential("openssh-private-key", seed))
            .commit()
            .assert_refused("leak/openssh-private-key");
        repo.sh(&find_allow_command(&output)).assert_success();
        repo.commit().assert_success();
    }
}

#[test]
fn private_words_match_however_the_list_is_saved() {
    let repo = create_repo();
    repo.write("c.txt", "Contoso\nZo\u{eb}\nZoe\u{308}\nC# Guild\nZoe and a client\n");
    for list in [
        "Contoso  # a client\nZo\u{eb}\t# a person\nC# Guild\n",
        "# clients\rContoso\rZo\u{eb}\rC# Guild\r",
        "Contoso\nZoe\u{308}\nC# Guild",
    ] {
        repo.write(WORDS_FILE, list)
            .sh("gatepost-leaks c.txt")
            .assert_exit_code(1)
            .assert_contains("4 findings")
            .assert_not_contains("c.txt:5");
    }
}

#[test]
fn private_word_is_found_in_a_latin1_file() {
    let repo = create_repo();
    repo.write(WORDS_FILE, "M\u{fc}ller\n").write("c.txt", b"Herr M\xfcller\n");
    repo.sh("gatepost-leaks c.txt").assert_refused("leak/private-word");
}

#[test]
fn undecodable_private_word_is_an_error() {
    create_repo()
        .write(WORDS_FILE, b"# caf\xe9\n\xcf\xf0\xe8\n")
        .sh("gatepost-leaks a.txt")
        .assert_exit_code(2)
        .assert_contains("line 2 is not");
}

#[test]
fn gitleaks_keys_match_in_any_case() {
    let repo = create_repo();
    let toml =
        "[[Rules]]\nID = 'ticket'\nRegex = 'TK\\d{6}'\nkeywords = 'tk'\n[allowlist]\ncondition = 'And'\npaths = 'x'";
    repo.write(".gitleaks.toml", toml)
        .write("c.md", "TK481516\n")
        .sh("gatepost-leaks")
        .assert_refused("leak/gitleaks-rule");
}

#[test]
fn gitleaks_rules_are_inherited_through_extend_path() {
    let repo = create_repo();
    repo.write(".gitleaks.toml", "[extend]\npath = './ci/base.toml'\ndisabledRules = ['off']\n")
        .write("ci/base.toml", "[[rules]]\nid = 'on'\nregex = 'TK1'\n[[rules]]\nid = 'off'\nregex = 'TK2'\n");
    repo.write("c.txt", "TK1 TK2\n")
        .sh("gatepost-leaks")
        .assert_refused("leak/gitleaks-rule")
        .assert_contains("1 finding;");
}

#[test]
fn gitleaksignore_suppresses_only_the_listed_line() {
    let repo = create_repo();
    repo.write("conf/c.txt", generate_token(1).0 + &generate_token(2).0)
        .write(".gitleaksignore", "# old\r\nconf\\c.txt:github-pat:1\r\n");
    repo.sh("gatepost-leaks").assert_refused(LEAK).assert_contains("c.txt:2").assert_contains("1 finding;");
}

#[test]
fn agent_cannot_suppress_its_own_leak_with_gitleaksignore() {
    let repo = create_installed_repo();
    repo.write("c.txt", generate_token(1).0)
        .write(".gitleaksignore", "c.txt:github-pat:1\n")
        .commit()
        .as_agent()
        .assert_refused(LEAK);
    repo.commit().assert_success();
}

#[test]
fn gitleaks_commit_exemptions_apply_only_to_that_commit() {
    for (name, content) in
        [(".gitleaksignore", "ID:c.txt:github-pat:1"), (".gitleaks.toml", "allowlist.commits = ['ID']")]
    {
        let repo = create_repo();
        let commit = repo
            .write("c.txt", generate_token(1).0)
            .commit_without_hooks()
            .sh("git rev-parse HEAD")
            .assert_success()
            .stdout;
        repo.write(name, content.replace("ID", commit.trim()))
            .sh("gatepost-leaks --range origin/main..")
            .assert_success();
        repo.write("c.txt", generate_token(2).0)
            .commit_without_hooks()
            .sh("gatepost-leaks --range origin/main..")
            .assert_refused(LEAK);
    }
}
