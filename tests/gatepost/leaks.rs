use gatepost_fixtures::Checkout;

use crate::{
    LEAK, MARKER, TEMPORARY, UNTRACKED_MARKER, create_installed_repo, create_repo, create_repo_with_policy,
    generate_credential, generate_token,
};

pub fn create_repo_on_feature_branch() -> Checkout {
    let repo = create_installed_repo();
    repo.sh("git switch -qc feat").assert_success();
    repo
}

pub const PUSH: &str = "git push -q origin feat";

#[test]
fn refused_key_is_redacted_from_reports_and_log() {
    let (repo, (line, secret)) = (create_installed_repo(), generate_token(1));
    repo.write("config.txt", format!("first\n{line}"))
        .commit()
        .assert_refused(LEAK)
        .assert_contains("config.txt:2:7")
        .assert_not_contains(&secret[8..]);
    for format in ["text", "json", "sarif", "github"] {
        repo.sh(&format!("gatepost check --staged --format {format}"))
            .assert_exit_code(1)
            .assert_contains(LEAK)
            .assert_not_contains(&secret[8..]);
    }
    repo.sh("grep -r \"$SECRET\" .git/gatepost").env("SECRET", &secret[8..]).assert_exit_code(1);
}

#[test]
fn key_is_found_with_any_encoding_or_file_name() {
    let (repo, (line, _)) = (create_installed_repo(), generate_token(2));
    let text = format!("caf\u{e9}\r\n{line}");
    let encode_utf16 = |bom: &str, to_bytes: fn(u16) -> [u8; 2]| {
        format!("{bom}{text}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    repo.write("le.txt", encode_utf16("\u{feff}", u16::to_le_bytes))
        .write("be.txt", encode_utf16("\u{feff}", u16::to_be_bytes));
    repo.write("bare-le.txt", encode_utf16("", u16::to_le_bytes))
        .write("bare-be.txt", encode_utf16("", u16::to_be_bytes));
    repo.write("latin.txt", [b"caf\xe9\n", line.as_bytes()].concat())
        .write("nul.bin", [b"\x7fELF\0\0\0\x01\n", line.as_bytes()].concat());
    repo.write(".gitattributes", "*.lock -diff\n")
        .write("hidden.lock", &text)
        .write("\u{4e2d} \u{6587}.txt", &text)
        .write("new\nline.txt", &text);
    repo.sh("cp hidden.lock \"$(printf 'bad\\377.txt')\"").assert_success();
    let output = repo.commit().assert_refused(LEAK);
    assert_eq!(output.stderr.matches(":2:7: leak/github-token").count(), 10, "{output}");
    output
        .assert_contains("new\\nline.txt:2")
        .assert_contains("bad\\xff.txt:2")
        .assert_contains("\\u{4e2d} \\u{6587}.txt:2");
}

#[test]
fn commit_message_is_scanned_after_git_cleanup() {
    let (repo, (line, secret)) = (create_installed_repo(), generate_token(3));
    let commit = |options: &str| repo.sh(&format!("git commit -q --allow-empty {options}")).env("SECRET", &secret);
    commit("-m Subject -m \"$SECRET\"").assert_refused(LEAK).assert_contains("commit message:3:1");
    commit("-m Subject -m \"# $SECRET\"").assert_refused(LEAK);
    commit("--no-verify -m \"$SECRET\"").as_agent().assert_refused(LEAK);
    commit("-e -m Subject -m \"# $SECRET\"").assert_success();

    repo.write("old.txt", line)
        .commit_without_hooks()
        .sh("git rm -q old.txt && git commit -q -v -e -m Remove")
        .assert_success();
}

#[test]
fn push_is_refused_for_key_in_intermediate_commit() {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(4));
    repo.write("c.txt", line).write("d.rs", MARKER);
    let id = repo.sh("git add -A && git reset -q --soft $(git commit-tree -p HEAD -m Plumbing $(git write-tree)) && git rev-parse --short=10 HEAD").assert_success().stdout;
    repo.sh("git rm -q c.txt d.rs && git commit -qm Remove").assert_success();
    repo.sh(PUSH)
        .assert_refused(LEAK)
        .assert_contains(&format!("commit {} adds it", id.trim()))
        .assert_not_contains(TEMPORARY);
    repo.sh("gatepost check --range origin/main..feat").assert_refused(LEAK);
    repo.sh("git reset -q --soft origin/main && git commit -q --allow-empty -m Squashed").assert_success();
    repo.sh(PUSH).assert_success().assert_no_output();
}

#[test]
fn push_scans_commit_and_tag_messages() {
    let (repo, (_, secret)) = (create_repo_on_feature_branch(), generate_token(5));
    repo.sh("git tag -a inner -m \"$SECRET\" && git tag -a outer -m Plain inner 2>/dev/null; git push origin outer")
        .env("SECRET", &secret)
        .assert_refused(LEAK)
        .assert_contains("tag ");
    repo.sh("git commit -qn --allow-empty -m \"$SECRET\" && git push origin feat")
        .env("SECRET", &secret)
        .assert_refused(LEAK)
        .assert_contains("message of ");
}

#[test]
fn key_in_a_comment_line_that_cleanup_keeps_is_refused_at_push() {
    let (repo, (_, secret)) = (create_repo_on_feature_branch(), generate_token(16));
    repo.sh("git commit -qn --allow-empty --cleanup=verbatim -e -m Subject -m \"# $SECRET\"")
        .env("SECRET", &secret)
        .assert_success();
    repo.sh(PUSH).assert_refused(LEAK).assert_contains("message of ");
}

#[test]
fn push_scan_ignores_replace_refs() {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(6));
    repo.write("c.txt", line).commit_without_hooks();
    repo.sh("git replace HEAD $(git commit-tree -p HEAD^ -m Clean HEAD^^{tree}) && git push origin feat")
        .assert_refused(LEAK);
}

#[test]
fn push_repeats_no_note_of_commit() {
    let repo = create_repo_on_feature_branch();
    repo.write("note.rs", UNTRACKED_MARKER).commit().assert_success();
    repo.sh(PUSH).as_agent().assert_success().assert_no_output();
}

#[test]
fn push_scans_only_unpublished_commits() {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(7));
    for number in 0..2 {
        repo.sh("git switch -q main").assert_success();
        repo.write(format!("old{number}.txt"), format!("{line}{MARKER}")).commit_without_hooks();
        repo.sh("git push -q --no-verify && git switch -q feat && git merge -q main -m Merge").assert_success();
    }
    repo.sh(PUSH).as_agent().assert_success().assert_no_output();
    repo.write("new.rs", MARKER).commit_without_hooks().sh(PUSH).assert_refused(TEMPORARY).assert_not_contains(".txt");
}

#[test]
fn fast_forwarded_commit_is_scanned_at_push() {
    let (repo, (line, _)) = (create_repo_with_policy(r#"{"directPush": "people"}"#), generate_token(8));
    repo.add_worktree("linked").write("c.txt", line).commit_without_hooks();
    repo.sh("git merge -q --ff-only linked && git push").assert_refused(LEAK);
}

#[test]
fn commit_override_also_applies_at_push() {
    let (repo, (line, _)) = (create_repo_on_feature_branch(), generate_token(9));
    repo.write("c.txt", format!("{line}{MARKER}"))
        .write("aux.txt", "a")
        .commit()
        .env("GATEPOST_OVERRIDE", "a demo")
        .assert_success();
    repo.sh("git mv c.txt d.txt && git commit -qm Rename").assert_success();
    repo.sh(PUSH).as_agent().assert_success().assert_contains("allowed leak/github-token by a person, at commit");
    repo.write("e.txt", generate_token(10).0).commit_without_hooks().sh(PUSH).assert_refused(LEAK);
}

const WORDS_POLICY: &str = r#"{"leak": {"wordsFile": "~/words.txt"}}"#;

#[test]
fn home_path_is_refused_even_if_words_file_is_missing() {
    let repo = create_repo();
    repo.write("gatepost.json", WORDS_POLICY);
    repo.write("c.txt", format!("see {}/notes and Project NIGHTJAR\n", repo.environment.home().display()));
    repo.sh("gatepost-leaks c.txt").assert_refused("leak/home-path").assert_not_contains("private-word");
}

#[test]
fn word_count_below_min_words_exits_2() {
    create_repo()
        .write("gatepost.json", WORDS_POLICY)
        .sh("gatepost config leak.minWords 1 && gatepost-leaks a.txt")
        .assert_exit_code(2)
        .assert_contains("has 0 private words");
}

#[test]
fn private_word_is_refused_without_being_printed() {
    let repo = create_repo_with_policy(WORDS_POLICY);
    repo.write(repo.environment.home().join("words.txt"), "\u{feff}# clients\r\nnightjar \r\n");
    repo.write("c.txt", "see Project NIGHTJAR\n").sh("gatepost config leak.minWords 1").assert_success();
    repo.commit().assert_refused("leak/private-word").assert_not_contains("NIGHTJAR").assert_not_contains("nightjar");
}

#[test]
fn invalid_gitleaks_config_fails_commit() {
    let repo = create_installed_repo();
    repo.write(".gitleaks.toml", "[[rules]\n")
        .commit()
        .assert_exit_code(1)
        .assert_contains(".gitleaks.toml")
        .assert_contains("could not check");
}

#[test]
fn every_scan_mode_gives_same_findings() {
    let repo = create_repo();
    repo.write("a.txt", format!("{}{MARKER}", generate_token(12).0))
        .write("deep/b.ps1", "Get \u{2013}Path\r\nx\u{200b}y\r\n");
    repo.write("deep/CON", format!("{} HEAD\n", "<".repeat(7)))
        .write("B.txt", "text\n")
        .write("big.bin", vec![0; 6 << 20]);
    let parse_findings = |output_text: String| {
        let locations = output_text
            .lines()
            .filter(|line| line.ends_with(']'))
            .map(|line| line.splitn(3, ": ").take(2).collect::<Vec<_>>().join(" "));
        let mut locations: Vec<_> = locations.map(|location| location.replace("B.txt", "b.txt")).collect();
        locations.sort();
        locations
    };
    let expected = parse_findings(repo.sh("gatepost check").assert_exit_code(1).stdout);
    assert_eq!(expected.len(), 8, "{expected:?}");
    let repo = repo.with_gatepost_installed();
    let commands = [
        "git add -A && gatepost check --staged",
        "gatepost check --all",
        "git switch -qc feat && git commit -m All",
        "git commit -qnm All && gatepost check --range main..feat",
        PUSH,
        "git clone -q --bare . ../copy.git && cd ../copy.git && gatepost check --all",
    ];
    for command in commands {
        assert_eq!(parse_findings(repo.sh(command).assert_exit_code(1).combined_output()), expected, "{command}");
    }
    let standalone_findings = parse_findings(
        repo.sh("gatepost-ascii --level hazards; gatepost-placeholders; gatepost-leaks").assert_exit_code(1).stdout,
    );
    assert_eq!(
        standalone_findings,
        Vec::from_iter(expected.into_iter().filter(|location| !location.contains("hygiene")))
    );
}

#[test]
fn directory_scan_includes_symlinks_and_ignored_tracked_files() {
    let repo = create_repo();
    repo.write("out.log", format!("\x1b[1;32m{}\x1b[0m\n", generate_token(13).1));
    repo.sh("ln -s ~/notes link && git add -A").assert_success();
    repo.write(".gitignore", "*.log\n").sh("gatepost-leaks").assert_refused(LEAK).assert_contains("link:1:1");
}

#[test]
fn secret_is_refused_when_moved_out_of_fixture_path() {
    let repo = create_installed_repo();
    repo.write("tests/settings.py", generate_credential("generic-secret", 1))
        .write("a.spec.js", generate_credential("generic-secret", 2))
        .commit()
        .assert_success();
    repo.sh("git mv tests/settings.py settings.py && git commit -m Move").assert_refused("leak/generic-secret");
}

#[test]
fn path_that_only_resembles_fixture_path_is_scanned() {
    let repo = create_repo();
    for name in ["k8s/pod-spec.yaml", "sample_rate.py", "ab_test/config.py"] {
        repo.write(name, generate_credential("generic-secret", 3))
            .sh(&format!("gatepost-leaks {name}"))
            .assert_exit_code(1);
    }
    repo.environment
        .create_directory("examples/app")
        .write("settings.py", generate_credential("generic-secret", 4))
        .sh("gatepost-leaks \"$PWD/settings.py\"")
        .assert_exit_code(1);
}

#[test]
fn key_in_file_name_or_reason_is_redacted() {
    let (repo, (line, secret)) = (create_installed_repo(), generate_token(14));
    repo.write(format!("{secret}.txt"), line)
        .commit()
        .assert_refused(LEAK)
        .assert_contains("REDACTED.txt")
        .assert_not_contains(&secret);
    repo.commit().env("GATEPOST_OVERRIDE", format!("{secret} is revoked")).assert_success();
    repo.sh(&format!(
        "gatepost allow leak-0000000000000000 --reason 'it is {secret}' && cat .gatepost-allow && gatepost log"
    ))
    .assert_success()
    .assert_contains("REDACTED is revoked")
    .assert_not_contains(&secret);
}

#[test]
fn range_truncated_by_shallow_clone_exits_2() {
    let repo = create_repo_on_feature_branch();
    repo.write("c.txt", generate_token(15).0).commit_without_hooks().write("c.txt", "gone\n").commit_without_hooks();
    let script = "git clone -q --depth=1 --no-single-branch \"file://$PWD\" ../ci && cd ../ci && gatepost check --range origin/main..HEAD";
    repo.sh(script).assert_exit_code(2).assert_contains("--unshallow");
}

#[test]
fn exception_for_generic_secret_covers_value_that_specific_kind_reports() {
    let repo = create_installed_repo();
    let generic_line = generate_credential("generic-secret", 5);
    repo.write("settings.py", &generic_line).write("search.py", generic_line.replace("webhook_", "algolia_"));
    let report = repo.sh("gatepost-leaks --json settings.py search.py").assert_exit_code(1).parse_json();
    let [first, second] = [0, 1].map(|index| &report["findings"][index]);
    assert_ne!(first["rule"], second["rule"]);
    assert_eq!(first["fingerprint"], second["fingerprint"]);
    let fingerprint = first["fingerprint"].as_str().unwrap();
    repo.sh(&format!("gatepost allow {fingerprint} --reason revoked")).assert_success();
    repo.commit().assert_success();
}
