//! Compares a command's output with what an earlier release printed.

use gatepost_fixtures::Checkout;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Case {
    pub directory: String,
    script: String,
    exit_code: i32,
    #[serde(default)]
    json: Value,
    text: Option<String>,
}

impl Case {
    #[track_caller]
    pub fn assert_output(&self, checkout: &Checkout) {
        let output = checkout.sh(&self.script).assert_exit_code(self.exit_code);
        if let Some(expected) = &self.text {
            return assert_eq!(&output.stdout, expected, "{output}");
        }
        let differences =
            list_differences("", &self.json, &output.parse_json(), self.script.contains("gatepost doctor"));
        assert!(differences.is_empty(), "{}\n{}", self.script, differences.join("\n"));
    }
}

/// Lists the values of `expected` that `actual` lacks or has changed. `actual` may have additional fields and, with
/// `allows_added_rows`, additional array elements in any order.
fn list_differences(pointer: &str, expected: &Value, actual: &Value, allows_added_rows: bool) -> Vec<String> {
    let compare = |key: &dyn std::fmt::Display, expected, actual| {
        list_differences(&format!("{pointer}/{key}"), expected, actual, allows_added_rows)
    };
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .flat_map(|(key, value)| match actual.get(key) {
                Some(actual) => compare(key, value, actual),
                None => vec![format!("{pointer}/{key} is missing")],
            })
            .collect(),
        (Value::Array(expected), Value::Array(actual)) if allows_added_rows => expected
            .iter()
            .filter(|row| !actual.iter().any(|candidate| compare(&"", row, candidate).is_empty()))
            .map(|row| format!("{pointer} lacks {row}"))
            .collect(),
        (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
            (0..expected.len()).flat_map(|index| compare(&index, &expected[index], &actual[index])).collect()
        }
        _ if expected == actual || expected == "@@ANY@@" => Vec::new(),
        _ => vec![format!("{pointer}: expected {expected}, got {actual}")],
    }
}

#[test]
fn comparison_accepts_only_additions() {
    let expected = json!({ "rows": [{ "id": 1, "text": "@@ANY@@" }] });
    let count_differences = |rows, allows_added_rows| {
        list_differences("", &expected, &json!({ "rows": rows, "added": 0 }), allows_added_rows).len()
    };
    let row = json!({ "id": 1, "text": null, "added": 0 });
    assert_eq!(count_differences(json!([row]), false), 0);
    assert_eq!(count_differences(json!([{}, row]), true), 0);
    assert_eq!(count_differences(json!([row, row]), false), 1);
    for allows_added_rows in [false, true] {
        for rows in [json!([]), json!(null), json!([{ "id": 1 }]), json!([{ "id": 2, "text": "" }])] {
            assert_eq!(count_differences(rows, allows_added_rows), 1);
        }
    }
}
