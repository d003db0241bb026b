//! The shell's own constructs.

use crate::context::TestContext;

#[test]
fn quoted_and_commented_commands_are_data() {
    TestContext::new().assert_bash_effects(&[
        ("echo 'rm a.txt' \"; rm b.txt\" # ; rm link", ""),
        ("grep -r 'git reset --hard' . | wc -l", ""),
        ("cat <<'E'\n$(rm a.txt)\nrm b.txt\nE", ""),
        ("echo a#b; rm a.txt # it's", "rm a.txt"),
        ("f() { rm a.txt; }", ""),
        ("bash -n -c 'rm a.txt'; command -v rm a.txt", ""),
        ("echo $((1 << 2)); ((x = 1 << 2))\nrm a.txt", "rm a.txt"),
    ]);
}

#[test]
fn here_documents_are_code_only_for_a_shell() {
    TestContext::new().assert_bash_effects(&[
        ("cat > f <<E\nrm a.txt\nE", r"write f 'rm a.txt\n'"),
        ("bash <<E\nrm a.txt\nE", "rm a.txt"),
        ("cat <<E | sh -s b.txt\nrm \\$1\nE", "rm b.txt"),
        ("cat <<E\n`rm a.txt` \"$(rm b.txt)\nE", "rm a.txt; rm b.txt"),
        ("cat <<-E >f; rm a.txt\n\tx\n\tE\nrm b.txt", r"write f 'x\n'; rm a.txt; rm b.txt"),
        ("cat <<A >f <<B\na\nA\nb\nB", r"write f 'b\n'"),
        ("echo \"$(cat <<'E'\nit's 1) \"odd `\nE\n)\" >f", r#"write f 'it\'s 1) \"odd `\n'"#),
        ("rm $(cat <<E\na.txt\nE)", "rm a.txt"),
        ("cat >f <<E\nunfinished", "write f 'unfinished'"),
        ("cat >f <<E\n$UNSET\nE", "write f"),
    ]);
}

#[test]
fn working_directory_tracks_cd() {
    TestContext::new().assert_bash_effects(&[
        ("(cd sub; rm a.txt); rm b.txt", "rm sub/a.txt; rm b.txt"),
        ("( (cd sub; rm a.txt) ); ((cd sub); rm b.txt)", "rm sub/a.txt; rm b.txt"),
        ("(case $X in a) cd sub;; esac); rm a", "rm a"),
        ("cd sub | cat; cd sub & rm a.txt", "rm a.txt"),
        ("cd missing; rm a.txt", "rm a.txt"),
        ("cd missing && rm a.txt", ""),
        ("cd missing || exit; rm a.txt", ""),
        ("set -e; cd missing; rm a.txt", ""),
        ("mkdir -p n/m && cd n/m; rm a.txt", "rm n/m/a.txt"),
        ("cargo new app; cd app; rm -r src", "rm -r app/src"),
        ("make; cd out; rm a.txt", "rm out/a.txt; rm a.txt"),
        ("git clone https://example.com/lib.git; cd lib; git reset --hard", "git in .; git in lib"),
        ("pushd sub; pushd deep; popd; rm a.txt; popd; rm a.txt", "rm sub/a.txt; rm a.txt"),
        ("cd sub; cd -; rm a.txt; cd; rm h", "rm a.txt; rm ../home/h"),
        ("cd door; cd ..; rm a.txt; cd -P door; cd ..; rm x", "rm a.txt; rm ../x"),
        ("cd $SOMEWHERE; rm a.txt ~/h; git status", "rm ../home/h; git in ?"),
        ("cd \"$(mktemp -d)\" && git init", "git in ../tmp/tmp.XXXXXXXXXX-1"),
        ("cd sub/deep; cd $(git rev-parse --show-toplevel || pwd); rm a.txt", "git in sub/deep; rm a.txt"),
    ]);
}

#[test]
fn unknown_condition_reports_both_branches() {
    TestContext::new().assert_bash_effects(&[
        ("if make; then rm a; elif [ -f x ]; then rm b; else rm c; fi", "rm a; rm b; rm c"),
        ("make && rm a || rm b", "rm a; rm b"),
        ("mkdir x || rm a", "rm a"),
        ("if mkdir x && cd x; then rm a; else rm b; fi", "rm x/a; rm b"),
        ("make && cd sub; rm a; rm ~/h", "rm sub/a; rm a; rm ../home/h"),
        ("if make; then f=a; else f=b; fi; rm $f", "rm a; rm b"),
        ("make && exit; rm a", "rm a"),
        ("case $X in a) rm a;; *) rm b;; esac", "rm a; rm b"),
        ("rm $(make && echo a || echo b)", ""),
        ("while make; do rm a; done; until make; do rm b; done", "rm a; rm b"),
        ("for ((i = 0; i < 3; i++)); do rm a $i; done", "rm a"),
        ("select x in a; do rm $x; done; coproc rm b", "rm a; rm b"),
    ]);
}

#[test]
fn comparisons_of_known_strings_are_evaluated() {
    TestContext::new().assert_bash_effects(&[
        ("d=; if [ -n \"$d\" ]; then rm -r \"$d\"/x; fi", ""),
        ("set -- test; case $1 in clean) rm a;; t*) rm b;; *) rm c;; esac", "rm b"),
        ("set -- -q -f a; while [[ $# -gt 0 ]]; do case $1 in -f) f=$2; shift;; esac; shift; done; rm $f", "rm a"),
        ("m=dry; [[ $m == d* ]] || rm a", ""),
        ("rm $(case a in a) echo x;; esac)", "rm x"),
    ]);
}

#[test]
fn variables_and_parameters_are_expanded() {
    TestContext::new().assert_bash_effects(&[
        ("rm $UNSET \"$UNSET/a\" $(date) a$$", ""),
        ("rm ${UNSET:-a} ${HOME:+b} ${x:=c} ${x}d", "rm a; rm b; rm c; rm cd"),
        ("f=d/x.tar.gz; rm ${f%.*} ${f%%.*} ${f##*/} ${f/x/y}", "rm d/x.tar; rm d/x; rm x.tar.gz; rm d/y.tar.gz"),
        ("a=(x 'y z'); a+=(w); rm \"${a[@]}\" ${a[0]}2", "rm x; rm y z; rm w; rm x2"),
        ("f() { local v=$1; shift; rm $v \"$@\"; }; v=o; f a b; rm $v", "rm a; rm b; rm o"),
        ("v=a; v=b true; rm $v; sh -c 'rm $v'; export v; sh -c 'rm ${v}2'", "rm a; rm a2"),
        ("rm {a,b{1..2}} '{c,d}' {08..10}", "rm a; rm b1; rm b2; rm {c,d}; rm 08; rm 09; rm 10"),
        ("i=1; i=$((i + 1)); rm $i; j=1; ((j++)); rm $j", ""),
        ("printf 'a 1\\nb 2\\n' | while read -r f n; do rm $f$n; done", "rm a1; rm b2"),
        ("rm $'\\x61\\tb'", "rm a\tb"),
        ("t=x; trap 'rm $t' EXIT; rm a", "rm a; rm x"),
    ]);
}

#[test]
fn globs_match_existing_and_planned_files() {
    TestContext::new().assert_bash_effects(&[
        ("rm ?.txt", "rm a.txt; rm b.txt"),
        ("rm */a.txt", "rm ../other/a.txt; rm sub/a.txt"),
        ("rm '*.txt' .h*", "rm *.txt; rm .hidden"),
        ("touch c.txt; rm a.txt; rm [a-c].txt", "touch c.txt; rm a.txt; rm b.txt; rm c.txt"),
        ("shopt -s globstar nullglob; rm **/*.md *.none", "rm sub/deep/c.md"),
    ]);
}

#[test]
fn script_files_are_analyzed() {
    let context = TestContext::new();
    context.write_file("sub/run.sh", "#!/usr/bin/env bash\ncd \"$(dirname \"$0\")\"\nrm \"$1\"\n");
    context.write_file("sub/lib.sh", "here=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\nreturn\nrm x");
    context.write_file("tool.py", "#!/usr/bin/python3\nrm a");
    context.write_file("install", "#!/bin/sh\nrm z");
    context.assert_bash_effects(&[
        ("sub/run.sh a; bash -eu sub/run.sh b; rm c", "rm sub/a; rm sub/b; rm c"),
        (". sub/lib.sh; rm $here/a", "rm sub/a"),
        ("./tool.py; ./install a.txt b.txt", "rm z"),
        ("echo 'rm a' >s; echo 'rm b' >>s; sh s", r"write s 'rm a\n'; append s 'rm b\n'; rm a; rm b"),
        ("source <(echo 'rm a'); bash < sub/lib.sh -n", "rm a"),
        ("bash -o pipefail -euc \"rm $UNSET a\"", "rm a"),
    ]);
}

#[test]
fn lines_before_syntax_error_are_analyzed() {
    let note = "rm a; part of the command: a syntax error, or syntax that is not understood";
    TestContext::new().assert_bash_effects(&[
        ("rm a\nif then\nrm b", note),
        ("rm a\necho 'open\nrm b", note),
        ("rm a\necho $(", note),
    ]);
}

#[test]
fn gatepost_and_gh_are_recognised() {
    TestContext::new().assert_bash_effects(&[
        ("gh pr merge 3 --squash; gh -R a/b pr merge", "PullRequestMerge; publish with gh pr merge; PullRequestMerge"),
        ("gh pr view 3; gh pr merge --help; gh pr create -t merge", "publish with gh pr create"),
        ("gh pr checkout 3", "git in ."),
        ("/opt/bin/gatepost off $X", r#"Gatepost { args: ["off", "*"] }"#),
        ("gatepost lock n -- rm a", r#"Gatepost { args: ["lock", "n", "--", "rm", "a"] }; rm a"#),
    ]);
}
