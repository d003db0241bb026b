use gatepost_scan::ascii::{FixedContent, Level, fix_content};

use crate::support::{assert_all_rows, encode_utf16, encode_windows_1252};

fn fix_text(path: &str, content: &str, level: Level) -> Option<String> {
    fix_content(path.as_bytes(), content.as_bytes(), level, &|_| true)
        .map(|fixed| String::from_utf8_lossy(&fixed.bytes).into_owned())
}

#[test]
fn fix_replaces_typography_where_safe() {
    let rows = [
        (
            "a.md",
            "\u{201c}It\u{2019}s\u{201d} 1\u{2013}2 \u{2014} a\u{2026}\r\n\u{2022} b \u{2192} c\u{a0}3\u{d7}4 \u{a7}5 x\u{200b}y \u{e9}",
            "\"It's\" 1-2 -- a...\r\n- b -> c 3x4 section 5 xy \u{e9}",
        ),
        ("a.py", "x = 1  # don\u{2019}t \u{201c}do\u{201d} this", "x = 1  # don't \"do\" this"),
        ("a.rs", "fn f<'a>() {\n\u{a0}x();\n// it\u{2019}s fine\n}", "fn f<'a>() {\n\u{a0}x();\n// it's fine\n}"),
        ("a.py", "f('a \u{2192} b')  # a \u{2192} b", "f('a \u{2192} b')  # a -> b"),
        ("a.ts", "/**\n * a \u{2014} `b \u{2014} c`\n */", "/**\n * a -- `b \u{2014} c`\n */"),
        ("a.ps1", "# a \u{2014} b", "# a -- b"),
        ("a.bat", "rem done \u{2014} ok", "rem done -- ok"),
        ("a.yml", "title: a \u{2014} b # c \u{2014} d", "title: a \u{2014} b # c -- d"),
        ("run", "#!/bin/sh\n# a \u{2192} b\n", "#!/bin/sh\n# a -> b\n"),
        ("README", "a \u{2014} b", "a -- b"),
        ("a.md", "[a\u{2013}b](c\u{2013}d.md) e\u{2026}", "[a-b](c\u{2013}d.md) e..."),
    ];
    for (path, before, after) in rows {
        assert_eq!(fix_text(path, before, Level::Strict).as_deref(), Some(after), "{path}");
    }
}

#[test]
fn fix_skips_replacements_that_change_semantics() {
    let rows = [
        ("a.py", "s = 'don\u{2019}t'"),
        ("a.py", "s = \"\"\"\n# say \u{201c}hi\u{201d}\n\"\"\""),
        ("a.py", "run(\"echo 'don\u{2019}t'\")"),
        ("a.py", "s.replace(\"\u{2014}\", \"-\").split(\"\u{a0}\")"),
        ("a.py", "re.compile(\"from [\u{2013}\u{2014}] to\")"),
        ("a.py", "s = \"a \\\u{d7} b\""),
        ("a.py", "SIGNS = set('\u{2192}]&^|Vv') # not '\u{d7}'"),
        ("a.py", "split(r'one \u{2026} two')"),
        ("a.py", "{\"eight_o\u{2019}clock\": lookup('utf-8\u{a0}')}"),
        ("a.rs", "let c = '\u{2026}';"),
        ("a.js", "/* glob *\u{200b}/ here */"),
        ("a.sh", "echo don\u{2019}t \u{2192} out"),
        ("a.sh", "awk '\n# don\u{2019}t\n'"),
        ("a.sh", "rm my\u{a0}file"),
        ("a.bat", "echo a \u{2192} b"),
        ("a.sql", "select a \u{2014} b"),
        ("a.hs", "f :: a \u{2192} b"),
        ("a.xml", "<!-- a \u{2014} b --><p>a \u{2190} b</p>"),
        ("a.yml", "a: \u{201c}b\u{201d}\nc: \u{2022} d"),
        ("a.csv", "\u{201c}a,b\u{201d},c"),
        ("a.md", "```sh\necho don\u{2019}t \u{2192} out\n```"),
        ("a.txt", "say \"a \u{201c}b\u{201d} c\""),
        ("a.patch", "-a \u{2014} b"),
        ("a.txt", "don\u{e2}\u{20ac}\u{2122}t p\u{430}ss \u{202e} \u{41c}\u{43e}\u{441}\u{43a}\u{432}\u{430}"),
    ];
    assert_all_rows(&rows, &[], |path, content| fix_text(path, content, Level::Strict).into_iter().collect());
}

#[test]
fn fix_replaces_only_findings_at_level() {
    assert_eq!(fix_text("a.md", "a\u{200b}b \u{2014} c", Level::Hazards).as_deref(), Some("ab \u{2014} c"));
    assert_eq!(
        fix_text(
            "a.md",
            "\u{41c}\u{43e}\u{441}\u{43a}\u{432}\u{430} \u{2014} \u{441}\u{442}\u{43e}\u{43b}\u{438}\u{446}\u{430}",
            Level::Lookalikes
        ),
        None
    );
}

#[test]
fn fix_preserves_encoding_and_bom() {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| encode_utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| encode_utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    for encode in encoders {
        let expected = FixedContent { bytes: encode("caf\u{e9} -- ok\r\n"), replaced_count: 1 };
        assert_eq!(
            fix_content(b"a.txt", &encode("caf\u{e9} \u{2014} ok\r\n"), Level::Strict, &|_| true),
            Some(expected)
        );
    }
}

#[test]
fn fix_skips_file_that_does_not_round_trip() {
    let invalid_utf8 = ["a \u{2014} b ".as_bytes(), b"\xff"].concat();
    let truncated_utf16 = [encode_utf16("\u{feff}a \u{2014} b", u16::to_le_bytes), vec![b'c']].concat();
    for bytes in [
        invalid_utf8,
        truncated_utf16,
        encode_windows_1252("a \u{2014} b"),
        encode_utf16("a \u{2014} b", u16::to_le_bytes),
    ] {
        assert_eq!(fix_content(b"a.txt", &bytes, Level::Strict, &|_| true), None);
    }
}

/// Asserts that no row is rewritten. `@` stands for words with an arrow, an ellipsis and a zero-width space.
#[track_caller]
fn assert_unchanged(rows: &[(&str, &str)]) {
    assert_all_rows(rows, &[], |path, content| {
        let content = content.replace('@', "a \u{2192} b\u{2026} c\u{200b}d");
        fix_text(path, &content, Level::Strict).into_iter().collect()
    });
}

#[test]
fn strings_and_code_are_never_rewritten() {
    assert_unchanged(&[
        ("a.py", "os.system(\"echo @\")"),
        ("a.js", "const pattern = /@/;"),
        ("a.jsx", "return <p>@</p>;"),
        ("a.html", "<p>@</p>"),
        ("a.ps1", "Get-Item \u{2013}Path \"@\""),
        ("a.bat", "echo @"),
        ("Procfile", "web: echo @"),
    ]);
}

#[test]
fn structured_data_is_never_rewritten() {
    assert_unchanged(&[
        ("package.json", "{\"scripts\": {\"x\": \"echo @\"}}"),
        ("a.yml", "title: @"),
        ("a.toml", "title = \"@\""),
        ("a.csv", "1,@"),
        ("a.properties", "title=x # @"),
        ("tests/expected.txt", "@"),
        ("testdata/a.md", "@"),
        ("a.md", "---\ntitle: @\n---\n"),
        ("a.md", "+++\ntitle = '@'\n+++\n"),
    ]);
}

#[test]
fn comment_syntax_inside_a_literal_is_never_rewritten() {
    assert_unchanged(&[
        ("a.sh", "cat <<END\n# @\nEND\n"),
        ("a.rb", "x = <<~END\n# @\nEND\n"),
        ("a.php", "<?php\n$x = <<<END\n// @\nEND;\n"),
        ("a.yml", "text: |\n  # @\n"),
        ("a.tsx", "return (\n  <p>\n    // @\n  </p>\n);"),
        ("a.js", "x = /[/* @ */]/;"),
        ("a.js", "x = /`/;\ny = `\n// @\n`;"),
        ("a.js", "x = `${f(`\n// @\n`)}`;"),
        ("a.rs", "r##\"\"\n// @\n\"##"),
        ("a.cpp", "R\"(\"\n// @\n)\""),
        ("a.lua", "x = [[\n-- @\n]]"),
        ("a.sql", "select $$\n-- @\n$$"),
        ("a.dart", "x = \'\'\'\n// @\n\'\'\';"),
        ("a.vue", "<script>\nx = `<!-- @ -->`\n</script>"),
        ("a.go", "//go:generate echo @"),
    ]);
}

#[test]
fn code_quoted_in_prose_is_never_rewritten() {
    assert_unchanged(&[
        ("a.md", "Run `echo @`."),
        ("a.md", "Run ``echo ` \n@``."),
        ("a.md", "Run:\n\n    echo @\n"),
        ("a.md", "<pre>\n\n@\n</pre>"),
        ("a.md", "<img alt=\"@\">"),
        ("a.md", "See https://host.test/a\u{2013}b"),
        ("a.rst", "Run::\n\n  echo @\n"),
        ("a.rs", "/// ```\n/// run(@);\n/// ```"),
        ("a.py", "# prints \"@\""),
    ]);
}
