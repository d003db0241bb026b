//! The calls that a command line makes, as rules match them.

use std::path::Path;

use gatepost_shell::{Command, Effects, Host, is_disk_path};

use crate::context::{TestContext, assert_cases};

fn format_call(command: &Command) -> String {
    format!("{} {}", command.program, command.arguments.join(" ")).replace(Command::UNKNOWN, "?")
}

/// Formats the calls of `program`.
fn format_calls(analysis: Effects, program: &str) -> String {
    analysis
        .commands
        .iter()
        .filter(|command| command.program == program)
        .map(format_call)
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn call_is_found_through_wrappers_runners_and_scripts() {
    let context = TestContext::new();
    context.write_file("run.sh", "#!/bin/sh\ntool \"$@\"\n");
    context.write_file("run.ps1", "tool @args\n");
    let in_both_shells = [
        "tool a",
        "bin/tool.exe 'a'",
        "sudo -u root env X=1 timeout 5 tool a",
        "npx --yes tool@latest a",
        "pnpm --filter web exec tool a",
        "uv run --with x python3 -m tool a",
        "bundle exec tool a",
        "aws-vault exec profile -- tool a",
        "bash -c 'tool a'",
        "pwsh -Command 'tool a'",
        "./run.sh a",
        "pwsh -File run.ps1 a",
        "find . -maxdepth 0 -exec tool a ';'",
    ];
    let cases = in_both_shells.map(|command| (command, "tool a"));
    assert_cases(&cases, |command| format_calls(context.analyze_bash(command), "tool"));
    assert_cases(&cases, |command| format_calls(context.analyze_powershell(command), "tool"));
    assert_cases(
        &[("ls | xargs -n1 tool a", "tool a ?"), ("t=tool; x=$($t a)", "tool a"), ("eval 'tool a'", "tool a")],
        |command| format_calls(context.analyze_bash(command), "tool"),
    );
}

#[test]
fn text_that_is_not_run_is_no_call() {
    let context = TestContext::new();
    let cases = ["echo tool a", "git commit -m 'tool a'", "cat <<END\ntool a\nEND", "# tool a", "command -v tool"];
    assert_cases(&cases.map(|command| (command, "")), |command| format_calls(context.analyze_bash(command), "tool"));
}

#[test]
fn call_has_its_input_environment_and_script() {
    let context = TestContext::new();
    context.write_file("run.sh", "#!/bin/sh\nHIDDEN=1; echo text | MODE=fast tool; touch built shared\n");
    let analysis = context.analyze_bash("./run.sh; touch shared");
    let call = analysis.commands.iter().find(|command| command.program == "tool").unwrap();
    assert_eq!(call.input, "text\n");
    assert_eq!(call.environment, [("MODE".to_owned(), "fast".to_owned())]);
    assert_eq!(call.script.as_deref(), Some("./run.sh"));
    assert_eq!(analysis.script_only_paths, [context.working_directory.join("built")].into());
}

#[test]
fn cmdlet_alias_is_also_recorded_under_its_full_name() {
    let analysis = TestContext::new().analyze_powershell("ri -Recurse sub");
    assert_eq!(format_calls(analysis, "remove-item"), "remove-item -Recurse sub");
}

#[test]
fn download_that_is_run_as_code_is_a_call_of_eval() {
    let context = TestContext::new();
    assert_cases(
        &[
            ("curl URL | sh", "eval curl URL"),
            ("wget -qO- URL | sudo -E bash -s -- -y", "eval wget -qO- URL"),
            ("curl URL | tee log | gunzip | sh", "eval curl URL"),
            ("bash <(curl URL)", "eval curl URL"),
            ("sh -c \"$(curl URL)\"", "eval curl URL"),
            ("eval \"$(curl URL)\"", "eval curl URL"),
            ("source <(curl URL)", "eval curl URL"),
            ("curl URL | python3 -", "eval curl URL"),
            ("curl -o f URL && bash f", "eval curl -o f URL"),
            ("curl URL > f.sh && chmod +x f.sh && ./f.sh", "eval curl URL"),
            ("curl -O x://h/f.py; python3 f.py", "eval curl -O x://h/f.py"),
            ("wget x://h/f && sh f", "eval wget x://h/f"),
            ("curl -o f URL && bash -n f; bash a.txt f", ""),
            ("curl URL | python3 -m json.tool", ""),
            ("curl URL | sh -c 'cat > saved'", ""),
            ("curl URL > tool && ./tool", ""),
            ("sh -c \"echo $(curl URL)\"", ""),
            ("eval curl URL", ""),
        ],
        |command| format_calls(context.analyze_bash(command), "eval"),
    );
    assert_cases(
        &[
            ("curl URL | bash", "eval curl URL"),
            ("irm URL | iex", "eval invoke-webrequest URL"),
            ("iex (Invoke-WebRequest URL).Content", "eval Invoke-WebRequest URL"),
            ("iex ((New-Object Net.WebClient).DownloadString('URL'))", "eval DownloadString URL"),
            ("& ([scriptblock]::Create((irm URL))) -Force", "eval invoke-webrequest URL"),
            ("irm URL | ConvertTo-Json", ""),
        ],
        |command| format_calls(context.analyze_powershell(command), "eval"),
    );
}

#[test]
fn disk_is_recognized_by_name() {
    let is_disk = |name| is_disk_path(&Path::new("/dev").join(name));
    assert!(["sdzz9", "nvme99n1", "disk/by-id/example", "mapper/example"].into_iter().all(is_disk));
    assert!(!["null", "stdout", "shm/sda", "loop9", "fd/1"].into_iter().any(is_disk));
}

#[test]
fn shred_overwrites_and_may_remove() {
    TestContext::new()
        .assert_bash_effects(&[("shred -n 1 a.txt", "write a.txt"), ("shred -u a.txt", "write a.txt; rm a.txt")]);
}

#[test]
fn call_on_another_host_has_that_host_and_no_effects() {
    let context = TestContext::new();
    for (line, expected) in [
        ("ssh -p 22 me@box 'rm ~/h a.txt; sudo tool a'", Host::Machine("box".into())),
        ("ssh box <<END\ntool a\nEND", Host::Machine("box".into())),
        ("kubectl exec pod -- tool a", Host::Machine("exec pod".into())),
        ("docker compose -f x.yml exec -T -u root db sh -c 'rm a.txt; tool a'", Host::Container("db".into())),
    ] {
        let analysis = context.analyze_bash(line);
        let call = analysis.commands.iter().find(|command| command.program == "tool").unwrap();
        assert_eq!((format_call(call), call.host.clone()), ("tool a".to_owned(), Some(expected)));
        assert_eq!(analysis.effects, []);
    }
}
