//! Runs generated commands in real bash in a scratch directory. The changed files must equal the reported ones.

use gatepost_fixtures::{check_property, get_case_count};
use proptest::prelude::*;
use proptest::sample::select;

use crate::changes::{find_mismatch, snapshot_directory};
use crate::context::TestContext;

/// `@` is the target.
const WRITERS: &[&str] = &[
    "echo new > @",
    "printf '%s\\n' x y >> @",
    "echo new 1>| @",
    "ls missing &> @",
    "> @",
    "cat b.txt > @",
    "cat > @ <<END\nnew $HOME\nEND\n:",
    "echo new | tee @",
    "echo new | tee -a @ fresh",
    "sed -i s/old/new/ @",
    "sed -E -i.bak -e s/old/new/ @",
    "sed s/old/new/ @",
    "perl -pi -e s/old/new/ @",
    "cp b.txt @",
    "cp -n b.txt @",
    "cp @ empty",
    "cp -r sub/. @",
    "cp -a @ copy",
    "cp -t empty b.txt @",
    "mv b.txt @",
    "mv @ moved",
    "mv -f @ sub/deep/",
    "rm @",
    "rm -rf @",
    "rm --rec -- @",
    "rmdir @",
    "ln -s b.txt @",
    "ln -sfn b.txt @",
    "touch @",
    "chmod 700 @",
    "install -m 644 b.txt @",
    "dd if=b.txt of=@",
    "truncate -s 0 @",
    r#"for f in @; do sort -o "$f" b.txt; done"#,
    "find @ -name '*.txt' -delete",
    "find @ -type f -exec rm {} +",
    "find @ -type f -print0 | xargs -0 -r sed -i s/old/new/",
    "printf '%s\\n' @ | xargs -I% rm -f %",
    "for f in @; do echo new > \"$f\"; done",
    "printf '%s\\n' @ | while read -r f; do rm -f \"$f\"; done",
];

const TARGETS: &[&str] = &[
    "a.txt",
    "new.txt",
    "'two words.txt'",
    "two\\ words.txt",
    "\"sub\"/a.txt",
    "./sub/../a.txt",
    "sub",
    "sub/deep/",
    "empty",
    "link",
    "door",
    "door/a.txt",
    "../other/new",
    "~/h",
    "\"$HOME/h\"",
    "\"$PWD\"/a.txt",
    "\"$(pwd)/sub/a.txt\"",
    "`echo a.txt`",
    "${UNSET:-a.txt}",
    "$'\\x61.txt'",
    "a.t?t",
    "sub/*",
    "sub/{a.txt,deep/c.md}",
    "\"$(dirname sub/x)/a.txt\"",
];

/// `@` is the command, and `^` the command as one quoted word.
const WRAPPERS: &[&str] = &[
    "@",
    "( @ )",
    "{ @; }",
    "true && { @; }",
    "if true; then @; fi",
    "case x in x) @;; esac",
    "for i in 1; do @; done",
    "run() { @; }; run",
    "x=$( @ )",
    "{ @; } | cat",
    "(cd sub); cd missing; @",
    "pushd sub; popd; @",
    "cd ../other; cd -; @",
    "eval ^",
    "bash -c ^",
    "env A=1 timeout 9 nice -n 1 bash -o pipefail -xc ^",
    "command bash <<< ^",
    "printf %s ^ | bash",
    "c=^; eval \"$c\"",
    "echo ^",
    ": ^ # rm -r sub\n:",
];

fn generate_command() -> impl Strategy<Value = String> {
    let wrappers = prop::collection::vec((select(WRAPPERS), any::<bool>()), 1..=3);
    (select(WRITERS), select(TARGETS), wrappers)
        .prop_map(|(writer, target, wrappers)| wrap_command(writer.replace('@', target), &wrappers))
}

fn wrap_command(mut command: String, wrappers: &[(&str, bool)]) -> String {
    for (wrapper, uses_single_quotes) in wrappers {
        let quoted = match uses_single_quotes {
            true => format!("'{}'", command.replace('\'', r"'\''")),
            false => format!(
                "\"{}\"",
                ['\\', '"', '$', '`']
                    .iter()
                    .fold(command.clone(), |text, special| text.replace(*special, &format!("\\{special}")))
            ),
        };
        command = wrapper.replace('@', &command).replace('^', &quoted);
    }
    command
}

fn compare_with_bash(command: &str) -> Option<String> {
    let context = TestContext::new();
    let (before, effects) = (snapshot_directory(&context.root, true), context.analyze_bash(command));
    context.build_command("bash").args(["-c", command]).output().unwrap();
    find_mismatch(&context, &before, &effects)
}

/// `GATEPOST_TEST_CASES` sets the number of cases.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the commands are written for GNU tools")]
fn effects_match_what_bash_changes() {
    check_property(get_case_count(400), generate_command(), |command| assert_eq!(compare_with_bash(&command), None));
}
