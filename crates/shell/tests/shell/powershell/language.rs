//! What the comparison with `pwsh` cannot show: unknown values, other shells, Windows, and how effects are reported.

use gatepost_shell::Effect;

use crate::context::TestContext;

#[test]
fn writes_include_known_content() {
    TestContext::new().assert_powershell_effects(&[
        ("'a', 1 > f; Add-Content f b; clc a.txt", r"write f 'a\n1\n'; append f 'b\n'; write a.txt ''"),
        ("make > f 2> g; 'x' | Out-File h -Encoding utf16; gci > i", "write f; write g; write h; write i"),
        ("make > $null 2>&1; make *> /dev/null; iwr x -UseBasicParsing -OutFile f", "write f"),
        ("mi a.txt sub -Force; copy b.txt c", "move a.txt; write sub/a.txt from a.txt; write c from b.txt"),
    ]);
}

#[test]
fn only_add_content_continues_after_directory() {
    TestContext::new()
        .assert_powershell_effects(&[("Add-Content sub/* x", r"append sub/a.txt 'x\n'"), ("Set-Content sub/* x", "")]);
}

#[test]
fn include_limits_recursive_pattern_to_its_own_depth() {
    TestContext::new().assert_powershell_effects(&[
        ("gci a.t?t -r -Include *.txt | ri", "rm a.txt"),
        ("gci c.m? -r -Include *.md | ri", ""),
        ("gci su? -r -Include *.md | ri", "rm sub/deep/c.md"),
        ("gci su? -r -File -Include *.md | ri", ""),
        ("gci * -r -Include *.md | ri", "rm sub/deep/c.md"),
    ]);
}

#[test]
fn runtime_values_are_unknown() {
    TestContext::new().assert_powershell_effects(&[
        ("ri $unset; ri \"$(Get-Date).log\"; ri $env:UNSET/x; make | ri; ri HKCU:\\x", ""),
        ("gci | ? { $_.Length -gt 1kb } | ri; gci | sort LastWriteTime | select -First 1 | ri", ""),
        ("cd $unset; ri a.txt; git reset --hard", "git in ?"),
        ("if (make) { ri a.txt } else { ri b.txt }", "rm a.txt; rm b.txt"),
        ("if (make) { cd sub }; ri a.txt", "rm sub/a.txt; rm a.txt"),
        ("make; if ($LASTEXITCODE) { cd sub; exit 1 }; ri a.txt", "rm a.txt"),
        ("try { cd sub; make } catch { ri x } finally { ri y }", "rm sub/x; rm sub/y"),
        ("while ($true) { ri a.txt; sleep 1 }", "rm a.txt"),
    ]);
}

#[test]
fn scopes_and_session_state_match_powershell() {
    TestContext::new().assert_powershell_effects(&[
        ("$f = 'a'; & { $F = 'b'; ri $f }; ri $f; & { $script:f = 'c' }; ri $f", "rm b; rm a; rm c"),
        ("function f($a, $b = 'y') { return \"$a$b\" }; ri (f x); ri (f -b 1 2)", "rm xy; rm 21"),
        ("$l = @(); $l += 'a'; $l += 'b'; $h = @{}; $h.Path = $l; ri @h", "rm a; rm b"),
        ("cd missing && ri a.txt; cd missing -ea Stop; ri b.txt", ""),
        ("$ErrorActionPreference = 'Stop'; try { cd missing; ri a } catch { ri b }", "rm b"),
        ("cd sub; [IO.File]::Delete('a.txt'); ri ~/h", "rm a.txt; rm ../home/h"),
        ("Set-Alias zap ri; zap a; $WhatIfPreference = $true; ri b", "rm a"),
        ("filter Zap { ri $_ }; 'a', 'b' | Zap", "rm a; rm b"),
    ]);
}

#[test]
fn environment_variables_propagate_to_git() {
    let replaces_config = |command: &str| match &TestContext::new().analyze_powershell(command).effects[..] {
        [.., Effect::Git(call)] => call.config_files_replaced,
        other => panic!("{other:?}"),
    };
    assert!(replaces_config("$env:GIT_CONFIG_GLOBAL = 'x'; git.exe commit"));
    assert!(replaces_config("Set-Item Env:GIT_CONFIG_GLOBAL x; bash -c 'git commit'"));
    assert!(replaces_config("[Environment]::SetEnvironmentVariable('GIT_CONFIG_GLOBAL', 'x'); git commit"));
    assert!(!replaces_config("$env:GIT_CONFIG_GLOBAL = 'x'; Remove-Item Env:\\GIT_CONFIG_GLOBAL; git commit"));
    assert!(!replaces_config("$GIT_CONFIG_GLOBAL = 'x'; git commit"));
}

#[test]
fn scripts_and_nested_shells_are_analyzed() {
    let context = TestContext::new();
    context.write_file(
        "sub/x.ps1",
        "\u{feff}[CmdletBinding()]\r\nparam([string]$Name = 'n')\r\nri $PSScriptRoot/$Name\r\n$v = 'v'; exit",
    );
    context.write_file("tool", "#!/usr/bin/env pwsh\nRemove-Item $args[0]");
    context.assert_powershell_effects(&[
        (".\\sub\\x.ps1 -Na a; ri $v; . sub/x.ps1; ri $v", "rm sub/a; rm sub/n; rm v"),
        ("bash -c 'rm \"$1\"' - a; 'rm b' | sh", "rm a; rm b"),
        ("pwsh -NoProfile -Command { ri a }", "rm a"),
        ("& 'C:\\Program Files\\Git\\cmd\\Git.exe' status", "git in ."),
        ("Start-Process git -ArgumentList 'clean -f' -WorkingDirectory sub -Wait", "git in sub"),
    ]);
    context.assert_bash_effects(&[
        ("pwsh -nop -c 'ri a;' ri b; pwsh -wd sub -Command 'ri a'", "rm a; rm b; rm sub/a"),
        ("pwsh -ExecutionPolicy Bypass -File sub/x.ps1 -Name a; pwsh sub/x.ps1; ./tool b", "rm sub/a; rm sub/n; rm b"),
        ("pwsh -EncodedCommand cgBpACAAYQA=; pwsh -c - <<<'ri b'; pwsh --version", "rm a; rm b"),
        ("X=a pwsh -c 'ri $env:X'; rm \"$(pwsh -c \"'b'\")\"", "rm a; rm b"),
    ]);
}

#[test]
fn unix_names_are_aliases_only_on_windows() {
    TestContext::new().assert_bash_effects(&[
        ("pwsh -c 'rm -rf sub'", "rm -r sub"),
        ("powershell.exe 'rm -rf sub'", ""),
        ("powershell.exe 'rm sub -Recurse; ls *.txt | select -f 1 | rm'", "rm -r sub; rm a.txt"),
        (
            "powershell -c 'mkdir n; cp a.txt -Destination n; git -C sub\\deep status'",
            "write n/a.txt from a.txt; git in sub/deep",
        ),
    ]);
}

#[test]
fn syntax_error_is_unchecked() {
    let note = "rm a; part of the command: a syntax error, or syntax that is not understood";
    TestContext::new().assert_powershell_effects(&[("ri a; if (", note), ("ri a; 'open", note), ("ri a }", note)]);
}
