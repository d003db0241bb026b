use gatepost_scan::Text;
use gatepost_scan::placeholder::{Options, Rule, list_question_ids};

use crate::support::{assert_all_rows, scan_placeholders};

const QUESTIONS: &str = "\n\n## OPEN QUESTIONS\n\n| ID | OPEN QUESTION | Owner | Status | Notes |\n|---|---|---|---|---|\n\
                         | OQ-1 | Which limit? | Ana | OPEN QUESTION | |\n";

/// Each passage is followed by a table that defines `OQ-1`. Another specification defines `OQ-7`.
#[track_caller]
fn assert_rules(expected: &[Rule], passages: &[&str]) {
    let options = Options { is_spec: true, question_exists: &|id| id == "OQ-7", ..Options::default() };
    let rows: Vec<_> = passages.iter().map(|&passage| ("spec.md", passage)).collect();
    assert_all_rows(&rows, expected, |path, passage| {
        scan_placeholders(path, format!("{passage}{QUESTIONS}"), &options).iter().map(|finding| finding.rule).collect()
    });
}

#[test]
fn open_question_requires_id() {
    assert_rules(
        &[Rule::SpecOpenQuestion],
        &[
            "Retries: OQ",
            "OPEN QUESTION: how many?",
            "| Field | Status |\n|---|---|\n| a | OQ |",
            "| Decision | Status |\n|---|---|\n| OQ | Open |",
        ],
    );
    assert_rules(
        &[],
        &[
            "See OQ-1.",
            "OPEN QUESTION (OQ-1)",
            "Write `OQ`.",
            "```\nOQ TBD\n```",
            "| Decision | Status |\n|-|-|\n| Use TLS | OQ |",
        ],
    );
}

#[test]
fn decision_or_question_row_requires_its_cells() {
    assert_rules(
        &[Rule::SpecMissingCell],
        &[
            "| ID | Decision | Status |\n|---|---|---|\n| D-1 | | Accepted |",
            "| ID | Decision | Status |\r\n|---|---|---|\r\n| D-1 | Use TLS |\r",
            "ID | Question | Owner\n--|--|--\nOQ-2 | a \\| b |",
            "## Decisions\n| Topic | Status |\n|---|---|\n| TLS | |",
        ],
    );
    assert_rules(
        &[],
        &["| Field | Default |\n|---|---|\n| a | |", "| Question | Decision | Status |\n|-|-|-|\n| Why? | | Open |"],
    );
}

#[test]
fn tbd_requires_note_and_defined_question() {
    assert_rules(
        &[Rule::SpecTbd],
        &[
            "Limit: TBD",
            "Limit: TBD (needs load figures)",
            "Limit: TBD (see OQ-1) for each user",
            "Limit: TBD (needs load figures, OQ-10)",
            "Limit: TBD (#12)",
            "| TBD | needs load figures, OQ-1 |",
        ],
    );
    assert_rules(
        &[],
        &["Limit: TBD (needs load figures, OQ-1)", "TBD (OQ-7: needs load figures)", "TBD: load figures, see OQ-1."],
    );
}

#[test]
fn spec_rules_do_not_apply_to_other_documents() {
    assert_eq!(scan_placeholders("a.md", "OQ\n\n| Decision | Status |\n|-|-|\n| a | |", &Options::default()), []);
}

#[test]
fn question_id_is_defined_at_start_of_row_heading_item_or_paragraph() {
    let text =
        "| OQ-1 | a? |\n### OQ-2 b?\n- **OQ-API-3**: c?\nOQ-4: d?\nSee OQ-5 and\nOQ-6 for more.\n```\n- OQ-8 e?\n```";
    assert_eq!(list_question_ids(&Text::decode(text.as_bytes())), ["OQ-1", "OQ-2", "OQ-4", "OQ-API-3"]);
}
