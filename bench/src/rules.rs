//! Measures the agent hook under a policy with many rules.

use gatepost_fixtures::Agent;
use serde_json::{Value, json};

use crate::agent_hook::time_event;
use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

/// 100 rules of every kind, as the value of the policy's `rules`.
pub fn build_rules() -> Value {
    let build_rule = |number: usize| match number % 10 {
        0 => json!({ "write": [format!("generated{number}/**")] }),
        1 => json!({ "read": [format!("exports{number}/**")] }),
        2 => json!({ "content": format!(r"debug{number}\(") }),
        3 => json!({ "command": format!("git push --option{number}") }),
        4 => json!({ "command": format!("{{grep,egrep}} --option{number}*") }),
        _ => json!({ "command": format!("tool{number} {{install,i,add}}"), "message": "Use another tool." }),
    };
    Value::from_iter((0..100).map(|number| (format!("rule-{number}"), build_rule(number))))
}

/// A read-only command that matches none of 100 rules. Some of them are for the programs that it runs.
pub fn measure_read_only_command(inputs: &Inputs) -> Vec<Row> {
    let command = "grep -rn input package1 2>&1 | tail -n 20 && git log --oneline -5";
    let repo = inputs.create_clone(Size::Mid, "rules");
    repo.write("gatepost.json", json!({ "rules": build_rules() }).to_string()).commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    let agent = Agent::start(&repo, "caller");
    agent.evaluate_command("grep --option94 input").assert_denied("rule/rule-94");
    agent.evaluate_command(command).assert_allowed();
    repo.sh("sync").assert_success();

    let call = agent.build_call("Bash", json!({ "command": command }));
    let before: Measurement = Box::new(|| time_event(&agent, "PreToolUse", call.clone()));
    let [baseline, gatepost_ms] = timing::measure_medians(101, [&inputs.baseline(), &before]);
    let label = "Agent hook, a shell command that writes nothing, 100 rules".to_owned();
    vec![Row { label, baseline, gatepost_ms, competitor: None, target: Target::MaxBaselineRatio(2.0) }]
}
