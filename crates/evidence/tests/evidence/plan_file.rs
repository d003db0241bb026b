use gatepost_evidence::plan::Plan;
use gatepost_fixtures::TestEnvironment;
use serde_json::{Value, json};

fn parse_steps(steps: Value) -> gatepost_core::Result<Plan> {
    Plan::parse("plan.json", json!({"steps": steps}).to_string().as_bytes())
}

#[track_caller]
fn assert_rejected(result: gatepost_core::Result<Plan>, expected_message: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected_message), "no {expected_message:?} in {message}");
}

#[test]
fn empty_plan_is_rejected() {
    assert_rejected(parse_steps(json!([])), "no steps");
}

#[test]
fn misspelled_key_is_rejected_with_suggestion() {
    for (key, suggestion) in [("depends_on", "dependsOn"), ("dependencies", "dependsOn"), ("output", "outputs")] {
        assert_rejected(parse_steps(json!([{"id": "a", key: ["b"]}])), &format!("did you mean \"{suggestion}\""));
    }
}

#[test]
fn step_count_is_limited() {
    let build_steps = |count| Value::from_iter((0..count).map(|number: u32| json!({"id": number.to_string()})));
    assert_eq!(parse_steps(build_steps(500)).unwrap().steps.len(), 500);
    assert_rejected(parse_steps(build_steps(501)), "limit of 500 steps");
}

#[test]
fn file_size_is_limited() {
    let directory = TestEnvironment::new("").create_directory("plans");
    assert_rejected(Plan::read(&directory.write("plan.json", " ".repeat(2 << 20)).path("plan.json")), "limit of 1 MiB");
}
