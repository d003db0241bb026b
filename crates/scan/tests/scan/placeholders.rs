use gatepost_scan::Text;
use gatepost_scan::placeholder::{Options, Rule, uses_fields};

use crate::support::{assert_all_rows, scan_placeholders};

#[track_caller]
fn assert_rules(expected: &[Rule], rows: &[(&str, &str)]) {
    let markers = ["@@wip".to_owned(), String::new()];
    let options = Options { markers: &markers, ..Options::default() };
    assert_all_rows(rows, expected, |path, content| {
        scan_placeholders(path, content, &options).iter().map(|finding| finding.rule).collect()
    });
}

#[test]
fn temporary_markers_are_found() {
    assert_rules(
        &[Rule::Temporary],
        &[
            ("a.rs", "// DO NOT COMMIT"),
            ("a.py", "debug = True  # hack, DO NOT COMMIT this"),
            ("a.py", "# DO NOT COMMIT - local only"),
            ("a.js", "url = 'http://localhost' // NOCOMMIT"),
            ("a.js", "// NOCOMMIT http://localhost"),
            ("a.js", "log('NOCOMMIT here', x)"),
            ("a.sh", "# DEBUG-TEMPORARY: skip the check"),
            ("a.md", "DO NOT COMMIT"),
            ("a.c", "f(); /* @@wip */"),
        ],
    );
}

#[test]
fn mentions_of_temporary_markers_pass() {
    assert_rules(
        &[],
        &[
            ("a.md", "Write `DO NOT COMMIT` beside it."),
            ("a.md", "The hook refuses NOCOMMIT anywhere."),
            ("a.rs", "// Looks for the DO NOT COMMIT marker."),
            ("a.sh", "# DO NOT COMMIT secrets"),
            ("gatepost.json", "{\"markers\": [\"@@wip\"]}"),
            ("a.c", "flags |= NOCOMMIT | TX_NOCOMMIT;"),
            ("a.sh", "# DEBUG-TEMPORARY: until #12 lands"),
            ("a.sh", "# NOCOMMIT(#12)"),
        ],
    );
}

#[test]
fn omission_notes_are_found() {
    assert_rules(
        &[Rule::Elision],
        &[
            ("a.rs", "    // ... rest of the code unchanged ..."),
            ("a.rs", "// rest of the code unchanged"),
            ("a.rs", "// ... existing code ..."),
            ("a.rs", "fn f() { /* ... existing implementation ... */ }"),
            ("a.py", "# Rest of the file remains the same"),
            ("a.py", "# \u{2026} (rest of your existing code)"),
            ("a.py", "# ... rest of the validation logic ..."),
            ("a.py", "...  # rest of the function unchanged"),
            ("a.ts", "// ... other methods remain unchanged"),
            ("a.ts", "// ... (same as before)"),
            ("a.ts", "// ... keep existing code (imports and state)"),
            ("a.ts", "// Implementation omitted for brevity"),
            ("a.jsx", "{/* ... rest of the component ... */}\r\n"),
            ("a.html", "<!-- ... existing content ... -->"),
            ("a.md", "[Rest of the document unchanged]"),
        ],
    );
}

#[test]
fn real_ellipses_and_comments_pass() {
    assert_rules(
        &[],
        &[
            ("a.py", "def f(): ..."),
            ("a.js", "const { a,\n ...rest\n} = b"),
            ("a.rs", "// ..."),
            ("a.rs", "// The rest of the code assumes a sorted list."),
            ("a.rs", "// the rest of the function is the same as in parse"),
            ("a.rs", "// Skip the rest of the file..."),
            ("a.rs", "// other fields unchanged"),
            ("a.rs", "// existing file is unchanged"),
            ("a.rs", "/// // ... rest of the code ..."),
            ("a.pl", "# ... your code here ..."),
            ("a.py", "PROMPT = \"\"\"\n# ... existing code ...\n\"\"\""),
            ("a.md", "```js\n// ... existing code ...\n```"),
        ],
    );
}

#[test]
fn untracked_markers_are_found() {
    assert_rules(
        &[Rule::Untracked],
        &[
            ("a.rs", "// TODO: handle errors"),
            ("a.rs", "f(\"https://example.com\"); // TODO retry"),
            ("a.rs", "// TODO list the cases"),
            ("a.rs", "/* FIXME(owner) support UTF-8 */"),
            ("a.rs", "// TODO: one\n// TODO(#3): two"),
            ("a.py", "# XXX racy"),
            ("a.py", "raise Error(\"TODO: implement\")"),
            ("a.bat", "REM TODO quote it"),
            ("a.kt", "fun f() = TODO()"),
            ("a.md", "The limit is TBD."),
            ("a.md", "| limit | TBD |"),
            ("a.yml", "owner: TODO"),
        ],
    );
}

#[test]
fn tracked_markers_names_and_prose_pass() {
    assert_rules(
        &[],
        &[
            ("a.rs", "// TODO(#12): retry"),
            ("a.rs", "// FIXME: see https://example.com/1"),
            ("a.rs", "// TODO: drop this\n// https://example.com/1"),
            ("a.rs", "// TODO(PROJ-12)"),
            ("a.md", "TBD (OQ-3)"),
            ("a.rs", "let todo_list = TODO_LIST + Status::TODO;"),
            ("a.ts", "enum Status {\n  TODO,\n}\nconst s = 'TODO'"),
            ("a.go", "ctx := context.TODO()"),
            ("a.rs", "// This resolves the old TODO about retries."),
            ("a.rs", "// TODO comments need an issue."),
            ("a.md", "## TODO\nSee TODO.md, and write `TODO: x`."),
            ("a.md", "Call 555-XXX-XXXX with code XXX"),
            ("a.sh", "grep -E 'TODO|FIXME'"),
        ],
    );
}

#[test]
fn unfilled_fields_are_found() {
    assert_rules(
        &[Rule::UnfilledField],
        &[
            ("README.md", "# {{PROJECT_NAME}}"),
            ("a.yml", "name: {{ NAME }}"),
            ("a.py", "print(\"{{NAME}}\")"),
            ("a.rs", "const OWNER: &str = \"{{OWNER}}\";"),
        ],
    );
}

#[test]
fn templates_and_other_uses_of_braces_pass() {
    assert_rules(
        &[],
        &[
            ("templates/a.md", "{{NAME}}"),
            (".github/PULL_REQUEST_TEMPLATE.md", "{{NAME}}"),
            ("a.yml.j2", "{{NAME}}"),
            ("a.yml", "a: ${{ TOKEN }} {{name}}"),
            ("a.md", "Fill in `{{NAME}}`."),
            ("a.rs", "format!(\n    \"{{NAME}} {x}\"\n)"),
            ("a.py", "f\"{{NAME}}\" + \"{{NAME}}\".format()"),
            ("a.py", "page.replace(\"{{NAME}}\", name)"),
            ("a.sh", "sed 's/{{NAME}}/x/'"),
            ("a.c", "int a[1][1] = {{MAX}};"),
        ],
    );
}

#[test]
fn fields_pass_with_is_template_or_had_fields() {
    assert_eq!(scan_placeholders("a.md", "{{NAME}}", &Options { is_template: true, ..Options::default() }), []);
    assert_eq!(scan_placeholders("a.md", "{{NAME}}", &Options { had_fields: &|| true, ..Options::default() }), []);
    assert!(uses_fields(&Text::decode(b"{{NAME}}")) && !uses_fields(&Text::decode(b"${{NAME}}")));
}

#[test]
fn had_fields_is_called_lazily() {
    let options = Options { had_fields: &|| panic!("asked for the earlier version"), ..Options::default() };
    assert_eq!(scan_placeholders("a.md", "`{{NAME}}`", &options), []);
}

#[test]
fn findings_are_sorted_and_have_positions() {
    let findings = scan_placeholders("a.py", "\u{e9} = '{{NAME}}'  # TODO: x\r\n# NOCOMMIT", &Options::default());
    let positions: Vec<_> =
        findings.iter().map(|finding| (<&str>::from(finding.rule), finding.line, finding.column)).collect();
    assert_eq!(positions, [("unfilled-field", 1, 6), ("untracked", 1, 19), ("temporary", 2, 3)]);
}
