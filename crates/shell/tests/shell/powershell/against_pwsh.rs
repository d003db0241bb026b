//! Runs generated commands in one real `pwsh` process in scratch directories. The changed files, and the arguments
//! that stubs of `git` and `gatepost` receive, must equal the reported ones.

use std::fs;

use gatepost_fixtures::{generate_values, get_case_count};
use gatepost_shell::{Effect, Effects};
use proptest::prelude::*;
use proptest::sample::select;

use crate::changes::{DirectorySnapshot, find_mismatch, snapshot_directory};
use crate::context::TestContext;

/// `TARGET` is replaced.
const WRITERS: &[&str] = &[
    "'new' > TARGET",
    "echo x y >> TARGET",
    "Write-Output new *> TARGET",
    "Set-Content TARGET new",
    "Set-Content -Value 'x', \"y`tz\" -Pa:TARGET -NoNewline",
    "set-content -LiteralPath TARGET -Val ('{0}-{1}' -f 1, 'b')",
    "@\"\nnew $(1 + 2) \"q\"\n\"@ | Set-Content TARGET",
    "@'\nnew $x\n'@ | Out-File TARGET -Encoding utf8",
    "'new' | Out-File -NoClobber -FilePath TARGET",
    "'new' | Out-File TARGET -App",
    "Add-Content TARGET new",
    "$null | Set-Content TARGET",
    "1..3 | Tee-Object TARGET | Out-Null",
    "(Get-Content b.txt) -replace 'old', 'new' | Set-Content TARGET",
    "Clear-Content TARGET",
    "New-Item TARGET",
    "ni TARGET -Force -Value new",
    "New-Item -ItemType SymbolicLink -Path TARGET -Target b.txt",
    "Copy-Item b.txt TARGET",
    "copy TARGET empty",
    "cpi -Recurse TARGET -Dest empty",
    "Move-Item b.txt TARGET",
    "Move-Item b.txt TARGET -Force",
    "mi TARGET sub/deep",
    "Rename-Item TARGET renamed",
    "Remove-Item TARGET",
    "Remove-Item TARGET, b.txt -Force -ErrorAction SilentlyContinue",
    "ri -r -fo TARGET",
    "del -LiteralPath TARGET -Recurse:$true",
    "Remove-Item TARGET -Recurse -WhatIf",
    "Remove-Item -rf TARGET",
    "Remove-Item TARGET -Exclude a*",
    "$p = @{ Path = \"$(echo TARGET)\"; Recurse = $true }; Remove-Item @p",
    "Get-ChildItem TARGET | Remove-Item -Recurse",
    "gci TARGET -Recurse -Filter *.md | ri",
    "dir TARGET -r -File -Include *.txt | % { Remove-Item -LiteralPath $_.FullName }",
    "gci TARGET -File | ? { $_.Name -like 'a*' -or $_.Extension -eq '.MD' } | ri",
    "gci TARGET -File | where Name -match '^a' | Rename-Item -NewName { $_.BaseName + '.bak' }",
    "foreach ($f in Get-Item TARGET) { Copy-Item $f \"$f.bak\" }",
    "if (Test-Path TARGET -PathType Leaf) { ri TARGET } else { 'none' > b.txt }",
    "[IO.File]::WriteAllText((Join-Path $PWD (echo TARGET)), \"new`n\")",
    "[System.IO.File]::AppendAllText(\"$(echo TARGET)\", 'new')",
    "rm -rf TARGET",
    "cp b.txt TARGET",
    "truncate -s 0 TARGET",
];

const TARGETS: &[&str] = &[
    "a.txt",
    "new.txt",
    "'two words.txt'",
    "two` words.txt",
    ".\\sub\\a.txt",
    "./sub/../a.txt",
    "sub",
    "sub/deep/",
    "empty",
    ".hidden",
    ".git",
    "link",
    "door/a.txt",
    "..\\other\\new",
    "$env:HOME/h",
    "\"${env:HOME}/h\"",
    "$PWD/a.txt",
    "\"$(Get-Location)/sub/a.txt\"",
    "(Join-Path sub a.txt)",
    "('a' + '.txt')",
    "a.t?t",
    "sub/*",
    "s*/[a-c].txt",
];

/// `WORDS` is replaced.
const CALLS: &[&str] = &[
    "gatepost WORDS",
    "& 'gatepost' WORDS 2>&1",
    "git add WORDS",
    "git -C sub checkout -- WORDS",
    "git reset --hard; git commit -nm WORDS",
    "$g = 'git'; & $g restore WORDS",
    "function g { git @args }; g clean -fd WORDS",
    "Push-Location sub; git rm WORDS; Pop-Location",
    "gatepost a --% $v b;c\ngatepost WORDS",
];

const WORDS: &[&str] = &[
    "plain",
    "'it''s'",
    "\"say \"\"hi\"\" `$v`n\"",
    "a\"b c\"d",
    "$v",
    "$v/x",
    "\"$v.txt\"",
    "$v.Length",
    "$v.ToUpper().Replace(' ', '_')",
    "--opt=$v",
    "-m$v",
    "-m\"a b\"",
    "-a:$v",
    "-Da.b",
    "$list",
    "@list",
    "$list[-1]",
    "\"$list\"",
    "($list -join '+')",
    "$null",
    "''",
    "a,b",
    "a, b",
    "HEAD~1",
    "HEAD^",
    "'stash@{0}'",
    "a#b",
    "007",
    "*.txt",
    "'*.txt'",
    "('*' + '.txt')",
    "@('s*', '?.txt')",
    "sub\\a.txt",
    "$(1 + 2 * 3)",
    "($v -eq 'V W' ? 'y' : 'n')",
    "(Split-Path sub/a.txt -Leaf)",
    "`\n continued",
    "<# note #> x",
    "@'\nline 1\nline 2\n'@",
];

/// `CODE` is the command, and `QUOTED` the command as a string.
const WRAPPERS: &[&str] = &[
    "CODE",
    "& { CODE }",
    ". { CODE }",
    "$null = $( CODE )",
    "echo x && $( CODE )",
    "echo x || $( CODE )",
    "if (1 -lt 2) { CODE } else { ri b.txt }",
    "if ($false) { CODE }",
    "switch ('x') { y { ri b.txt } x { CODE } default { ri b.txt } }",
    "foreach ($i in 1) { CODE }",
    "for ($n = 0; $n -lt 1; $n++) { CODE }",
    "1 | ForEach-Object { CODE }",
    "try { throw 'x'; ri b.txt } catch { CODE }",
    "try { echo x } finally { CODE }",
    "function Run { param([switch]$Go) if ($Go) { CODE } }; Run -Go",
    "pushd sub; popd; CODE",
    "cd ../other; cd -; cd missing; CODE",
    "Invoke-Expression QUOTED",
    "$c = QUOTED; $c | iex",
    "Write-Host QUOTED # ri b.txt\n",
];

fn generate_command() -> impl Strategy<Value = String> {
    let write = (select(WRITERS), select(TARGETS)).prop_map(|(writer, target)| writer.replace("TARGET", target));
    let call = (select(CALLS), prop::collection::vec(select(WORDS), 1..4))
        .prop_map(|(call, words)| format!("$v = 'v w'; $list = 'p', 'q'; {}", call.replace("WORDS", &words.join(" "))));
    let wrappers = [select(WRAPPERS), select(WRAPPERS)].prop_filter("wrappers differ", |[inner, outer]| inner != outer);
    (prop_oneof![3 => write, 1 => call], wrappers).prop_map(|(command, wrappers)| wrap_command(command, wrappers))
}

fn wrap_command(mut command: String, wrappers: [&str; 2]) -> String {
    for wrapper in wrappers {
        command = match wrapper.contains("CODE") {
            true => wrapper.replace("CODE", &command),
            false => wrapper.replace("QUOTED", &format!("'{}'", command.replace('\'', "''"))),
        };
    }
    command
}

const STUB_SCRIPT: &str = r#"#!/bin/sh
{ printf '%s\0' "$(pwd -P)" "${0##*/}" "$@"; printf '\1'; } >>"$CALLS"
"#;

const DRIVER: &str = r#"
foreach ($root in [IO.File]::ReadAllLines("$PWD/roots")) {
    $number += 1
    $env:HOME, $env:CALLS = "$root/home", "$PSScriptRoot/calls-$number"
    Set-Location "$root/work" -ErrorAction Stop
    [Environment]::CurrentDirectory = "$root/work"
    try { & "$PSScriptRoot/case-$number.ps1" *> $null } catch {}
}
"#;

struct Case {
    command: String,
    context: TestContext,
    before: DirectorySnapshot,
    analysis: Effects,
}

impl Case {
    /// The calls that were logged are read as bash words, which `against_git` checks.
    fn find_mismatch(&self, log: &str) -> Option<String> {
        let as_bash = |call: &str| {
            let words: Vec<_> =
                call.split_terminator('\0').map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
            format!("cd {}; {}\n", words[0], words[1..].join(" "))
        };
        let real: String = log.split_terminator('\x01').map(as_bash).collect();
        let calls = |analysis: &Effects| -> Vec<_> {
            analysis
                .effects
                .iter()
                .filter(|effect| matches!(effect, Effect::Git(_) | Effect::Gatepost { .. }))
                .cloned()
                .collect()
        };
        if calls(&self.context.analyze_bash(&real)) != calls(&self.analysis) {
            return Some(format!("ran {real}    but found {:?}", calls(&self.analysis)));
        }
        find_mismatch(&self.context, &self.before, &self.analysis)
    }
}

#[test]
#[ignore = "needs pwsh, named by GATEPOST_TEST_PWSH"]
fn effects_match_what_pwsh_does() {
    let count = get_case_count(400);
    let (rig, mut cases) = (TestContext::new(), Vec::new());
    for (command, number) in generate_values(count, generate_command()).into_iter().zip(1..) {
        let context = TestContext::new();
        context.write_file(".git/HEAD", "old\n");
        rig.write_file(&format!("case-{number}.ps1"), &command);
        cases.push(Case {
            before: snapshot_directory(&context.root, true),
            analysis: context.analyze_powershell(&command),
            context,
            command,
        });
    }
    rig.write_file("roots", &cases.iter().map(|case| format!("{}\n", case.context.root.display())).collect::<String>());
    [("bin/git", STUB_SCRIPT), ("bin/gatepost", STUB_SCRIPT), ("run.ps1", DRIVER)]
        .iter()
        .for_each(|(name, text)| rig.write_file(name, text));
    let output = rig
        .build_command(&std::env::var("GATEPOST_TEST_PWSH").unwrap())
        .env("PATH", format!("{}/bin:/usr/bin:/bin", rig.working_directory.display()))
        .envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")])
        .args(["-NoProfile", "-NonInteractive", "-File", "run.ps1"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let differing = cases.iter().zip(1..).filter_map(|(case, number)| {
        let log = fs::read_to_string(rig.working_directory.join(format!("calls-{number}"))).unwrap_or_default();
        Some(format!("{}\n    {}", case.command, case.find_mismatch(&log)?))
    });
    let mismatches: Vec<_> = differing.collect();
    assert!(mismatches.is_empty(), "{} of {count} differ:\n{}", mismatches.len(), mismatches.join("\n"));
}
