//! How each writer is reported. Which files they touch is also compared with bash, in `against_bash`.

use crate::context::TestContext;

#[test]
fn writes_include_known_content() {
    TestContext::new().assert_bash_effects(&[
        ("echo a b >f; printf '%s-' a b >>f; : >g", r"write f 'a b\n'; append f 'a-b-'; write g ''"),
        ("make >f 2>g; cat a.txt >h", "write f; write g; write h from a.txt"),
        ("echo x | tee -a f; mv a.txt sub", r"append f 'x\n'; move a.txt; write sub/a.txt from a.txt"),
        ("sed -i s/a/b/ a.txt; cp a.txt f", "edit a.txt; write f"),
        ("echo x >t; mv t f", r"write t 'x\n'; move t; write f 'x\n'"),
        (
            "chmod -x a.txt; chmod 755 b.txt; chmod g+x sub",
            "chmod a.txt Some(false); chmod b.txt Some(true); chmod sub None",
        ),
        ("{ rm a; make; } >f", "write f; rm a"),
    ]);
}

#[test]
fn replacing_a_file_with_its_filtered_content_is_an_edit() {
    TestContext::new().assert_bash_effects(&[
        ("jq .x=1 a.txt >t && mv t a.txt", "write t; move t; edit a.txt"),
        ("jq .x=1 b.txt >t && mv t a.txt", "write t; move t; write a.txt"),
        ("sort a.txt >t; make >t; cp t a.txt", "write t; write t; write a.txt"),
    ]);
}

#[test]
fn test_of_an_existing_file_is_evaluated_unless_a_call_may_have_removed_it() {
    TestContext::new().assert_bash_effects(&[
        ("[ -f a.txt ] || rm b.txt; [[ ! -d sub ]] && rm b.txt; if [ ! -s a.txt ]; then rm b.txt; fi", ""),
        ("[ -f sub ] || rm b.txt", "rm b.txt"),
        ("[ -e missing ] || rm b.txt", "rm b.txt"),
        ("make; [ -f a.txt ] || rm b.txt", "rm b.txt"),
        (": >a.txt; [ -s a.txt ] || rm b.txt", "write a.txt ''; rm b.txt"),
    ]);
}

#[test]
fn devices_and_descriptors_are_not_files() {
    TestContext::new()
        .assert_bash_effects(&[("make >/dev/null 2>&1 >&2 3>&- | tee /dev/stderr >(cat) >/proc/self/fd/1", "")]);
}

#[test]
fn symlink_handling_matches_each_program() {
    TestContext::new().assert_bash_effects(&[
        ("make >link; touch link", "write ../other/a.txt; touch ../other/a.txt"),
        ("sed -i p link", "edit link"),
        ("rm link door/a.txt; rm -r door", "rm link; rm ../other/a.txt; rm -r door"),
        ("rm -r door/", "rm -r ../other"),
        ("ln -s ../home n; make >n/x", "write n to ../home; write ../home/x"),
    ]);
}

#[test]
fn directory_copy_reports_each_overwritten_entry() {
    TestContext::new().assert_bash_effects(&[
        ("cp -r sub/. ../other", "write ../other/a.txt from sub/a.txt; write ../other/deep from sub/deep"),
        ("rsync -a --exclude deep sub/ ../other", "write ../other/a.txt from sub/a.txt"),
        ("rsync -a sub ../other", "write ../other/sub from sub"),
        ("rsync -a --delete ../other/ sub/", "rm -r sub/deep; write sub/a.txt from ../other/a.txt"),
        ("rsync -an --delete empty/ sub; rsync -a sub host:sub", ""),
    ]);
}

#[test]
fn find_reports_only_certain_matches() {
    TestContext::new().assert_bash_effects(&[
        ("find . -name '*.md' -delete", "rm sub/deep/c.md"),
        ("find . -path ./sub -prune -o -name 'a.*' -exec rm {} +", "rm a.txt"),
        ("find . -mtime +3 -delete; find . -type f -exec grep -q x {} \\; -delete", ""),
        ("find sub -name c.md -execdir git status \\;", "git in sub/deep"),
    ]);
}

#[test]
fn patch_reports_affected_files() {
    let context = TestContext::new();
    context.write_file(
        "p.diff",
        "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n--- a/trap\n+++ b/trap\n\
         diff --git a/b.txt b/sub/n\nrename from b.txt\nrename to sub/n\n\
         diff --git a/two words.txt b/two words.txt\ndeleted file mode 100644\n",
    );
    context.assert_bash_effects(&[
        ("git apply p.diff", "git in .; edit a.txt; rm b.txt; edit sub/n; rm two words.txt"),
        ("patch -p1 <p.diff", "edit a.txt; rm b.txt; edit sub/n; rm two words.txt"),
        ("cd sub; git apply ../p.diff", "git in sub; edit sub/n"),
        ("git apply --check p.diff; git apply --cached p.diff; patch --dry-run -i p.diff", "git in .; git in ."),
    ]);
}

#[test]
fn output_option_makes_a_listing_not_read_only() {
    let context = TestContext::new();
    for (command, expected) in [
        ("tree -a --noreport", true),
        ("tree -ao list", false),
        ("sort -u a.txt", true),
        ("sort -uo b.txt a.txt", false),
    ] {
        assert_eq!(context.analyze_bash(command).is_read_only, expected, "{command}");
    }
}
