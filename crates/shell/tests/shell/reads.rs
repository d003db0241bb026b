//! What a command line prints of a file, and what it publishes.

use std::fs;

use gatepost_shell::{Effect, Effects};

use crate::context::{TestContext, assert_cases};

const SETTINGS: &str = "# app\nPORT=80\nAPI_KEY=first\nTOKEN=second\n";

fn create_context() -> TestContext {
    let context = TestContext::new();
    context.write_file(".env", SETTINGS);
    context
}

/// Returns what the reads of `analysis` print, with `?` for an unknown filter and the name of a searched directory.
fn predict_output(context: &TestContext, analysis: &Effects) -> String {
    let predict = |read: &gatepost_shell::read::FileRead| match &read.search {
        Some(_) => format!("search {}", context.shorten_path(&read.path)),
        None => read.apply_filters(".env", &fs::read_to_string(&read.path).unwrap()).unwrap_or("?".to_owned()),
    };
    analysis.reads.iter().map(predict).collect()
}

#[test]
fn predicted_output_equals_that_of_the_real_programs() {
    let context = create_context();
    for command in [
        "cat .env",
        "cat < .env | tee /dev/null",
        "cat <(grep KEY .env)",
        "cd sub && cat ../.e*",
        "if test -n \"$UNKNOWN\"; then true; else cat .env; fi",
        "head -2 .env",
        "head -c 9 .env",
        "tail -n +3 .env",
        "cat .env | tail -1",
        "grep 'KEY\\|PORT' .env",
        "grep -Ei '^(token|port)=' .env",
        "grep -v -e KEY -e TOKEN .env",
        "grep -B1 -m1 KEY .env",
        "grep -o '^[A-Z_]*=' .env",
        "grep -oP 'KEY=\\K.*' .env",
        "grep -w KEY .env",
        "grep -Hn KEY .env | cut -d: -f1,2",
        "cut -d= -f1 .env",
        "cut -c1-9 .env",
        "sed -n '2,3p' .env",
        "sed 's/=.*/=***/' .env",
        "sed -E 's|^([A-Z]+)=.*|\\1|; /^#/d' .env",
        "sed -n 's/^TOKEN=//p' .env",
        "sed -n '/PORT/,/KEY/p' .env",
        "awk -F= '{print $1}' .env",
        "awk -F= '/KEY/ {print $2}' .env",
        "echo \"$(grep KEY .env)\"",
        "echo .env | xargs cat",
        "echo .env | xargs -I{} grep KEY {}",
        "grep -l KEY .env | xargs head -2",
        "grep -l MISSING .env | xargs -r cat",
        "cp .env /dev/stdout",
        "dd if=.env",
        "grep KEY .env > part; cat part",
        "set -a; . ./.env; env | grep API_KEY",
        "set -a; . ./.env; printenv TOKEN",
        ". ./.env; env | grep API_KEY",
        ". ./.env; set | grep ^TOKEN",
        "export $(grep -v '^#' .env | xargs); printenv TOKEN",
        "export $(grep -v '^#' .env); env | grep API_KEY",
        "git grep --no-index -h KEY .env",
    ] {
        let output = context.build_command("bash").args(["-c", command]).output().unwrap();
        let expected = String::from_utf8(output.stdout).unwrap();
        assert_eq!(predict_output(&context, &context.analyze_bash(command)), expected, "{command}");
    }
}

#[test]
fn content_that_does_not_reach_the_output_is_not_a_read() {
    let context = create_context();
    for command in [
        "cat .env > copy",
        "cat .env | wc -l",
        "cat .env | sort -o sorted",
        "wc -l .env",
        "grep -c KEY .env; grep -l KEY .env; grep -q KEY .env",
        ". ./.env && make test",
        "export $(grep -v '^#' .env | xargs) && make test",
        "KEY=$(cut -d= -f2 .env); echo done",
        "sed -i 's/80/81/' .env",
        "diff -q .env a.txt",
        "echo new > .env; cat .env",
        "cat .env | gatepost redact -",
        "ls | rg KEY",
        "find . -name .env | xargs wc -l",
        "cp .env copy; dd if=.env of=other",
        "grep KEY .env > part; echo new > part; cat part",
        "git grep KEY",
    ] {
        assert_eq!(context.analyze_bash(command).reads, Default::default(), "{command}");
    }
}

#[test]
fn reads_are_followed_through_copies_wrappers_and_searches() {
    let context = create_context();
    let cases = [
        ("cp .env copy && cat copy", SETTINGS),
        ("sudo sh -c 'cat .env' >&2", SETTINGS),
        ("cat link", "old ../other/a.txt\n"),
        ("awk '{print length($0)}' .env", "?"),
        ("grep \"$UNKNOWN\" .env", "?"),
        ("grep -r KEY", "search ."),
        ("rg KEY sub", "search sub"),
        ("find . -name '.env*' -exec cat {} +", "search ."),
        ("find sub -type f | xargs grep KEY", "search sub"),
    ];
    assert_cases(&cases, |command| predict_output(&context, &context.analyze_bash(command)));
}

#[test]
fn inline_code_reads_only_a_file_that_it_prints_whole() {
    let context = create_context();
    let cases = [
        (r#"python3 -c "print(open('.env').read())""#, SETTINGS),
        (
            r#"uv run python -c "import sys; text = open('.env', encoding='utf-8').read(); sys.stdout.write(text)""#,
            SETTINGS,
        ),
        (
            "python3 - <<END\nimport json\nwith open('.env') as file:\n    print(json.dumps(json.load(file), indent=2))\nEND",
            SETTINGS,
        ),
        (r#"python3 -c "for line in open('.env'): print(line)""#, SETTINGS),
        (r#"node -e "console.log(require('fs').readFileSync('.env', 'utf8'))""#, SETTINGS),
        (r#"node -p "fs.readFileSync('.env').toString()""#, SETTINGS),
        (r#"ruby -e 'puts File.read(".env")'"#, SETTINGS),
        (r#"php -r 'echo file_get_contents(".env");'"#, SETTINGS),
        ("perl -ne 'print if /KEY/' .env", "API_KEY=first\n"),
        (r#"python3 -c "print(len(open('.env').read()), open('.env'))""#, ""),
        (r#"python3 -c "print(open('.env').read(5))""#, ""),
        (r#"python3 -c "print(open('.env'))""#, ""),
        (r#"python3 -c "print(json.load(open('.env'))['port'])""#, ""),
        (r#"python3 -c "data = json.load(open('.env')); data.pop('key'); print(data)""#, ""),
        (r#"python3 -c "print(open('.env').read(), file=copy)""#, ""),
        ("python3 - <<END\nfor line in open('.env'):\n    if 'PORT' in line:\n        print(line)\nEND", ""),
        (r#"node -e "console.log(Object.keys(dotenv.parse(fs.readFileSync('.env'))))""#, ""),
    ];
    assert_cases(&cases, |command| predict_output(&context, &context.analyze_bash(command)));
}

#[test]
fn powershell_reads_are_those_that_reach_the_output() {
    let context = create_context();
    let cases = [
        ("Get-Content .env", SETTINGS),
        ("(gc .env -Tail 1)", "TOKEN=second\n"),
        ("type .env | Select-Object -First 2", "# app\nPORT=80\n"),
        ("Select-String -Path .env -Pattern key", "API_KEY=first\n"),
        ("Get-Content .env | sls port", "PORT=80\n"),
        ("Get-Content .env | grep TOKEN", "TOKEN=second\n"),
        ("Get-ChildItem -Recurse -Force | Select-String KEY", "search ."),
        ("$lines = Get-Content .env; 'done'", ""),
        ("(Get-Content .env).Count", ""),
        ("Get-Content .env | Measure-Object", ""),
        ("Get-Content .env | Set-Content copy", ""),
        ("Get-Content .env > copy", ""),
        ("Select-String KEY .env -Quiet", ""),
    ];
    assert_cases(&cases, |command| predict_output(&context, &context.analyze_powershell(command)));
}

#[test]
fn publications_have_their_text_and_files() {
    let context = create_context();
    let describe = |command: &str| {
        let describe_effect = |effect: &Effect| {
            let Effect::Publish(publication) = effect else { return String::new() };
            let text = String::from_utf8_lossy(&publication.text);
            let files = publication.reads.iter().map(|read| context.shorten_path(&read.path));
            text.split_whitespace().map(str::to_owned).chain(files).collect::<Vec<_>>().join(" ")
        };
        context.analyze_bash(command).effects.iter().map(describe_effect).collect()
    };
    let cases = [
        ("gh pr create --title one -b two", "one two"),
        ("gh issue comment --body \"$(cat <<'END'\none\nEND\n)\"", "one"),
        ("gh pr review -F - <<END\none\nEND", "one"),
        ("echo one > body.md; gh pr edit --body-file body.md", "one"),
        ("gh issue close --comment one", "one"),
        ("gh release create --notes-file a.txt", "a.txt"),
        ("grep KEY .env | gh gist create", ".env"),
        ("gh api repos/o/r/issues -f title=one -F body=@a.txt", "title=one a.txt"),
        ("glab mr note -m one", "one"),
        ("gh secret set NAME --body one", ""),
        ("gh api repos/o/r/actions/secrets/NAME -f value=one", ""),
        ("gh pr view 1", ""),
    ];
    assert_cases(&cases, describe);
}
