//! Sends an edit, a command and a call that needs approval through each additional hook configuration, in its client's
//! protocol. The rules are the same for every client, so they are tested only once.

use gatepost_clients::Event;
use gatepost_core::{Result, files};
use gatepost_gates::{bypass, collision};
use gatepost_hook_config::entries::ClientHookConfig;
use gatepost_policy as policy;
use gatepost_verdict::{Gate, RuleId, Severity};

use super::client::{FakeClient, generate_original_text};
use super::{ScratchRepository, TestOutcome, find_failures};
use crate::Row;
use crate::hook_config::Installation;
use crate::hook_config::clients::{CheckedHookConfig, format_title};

const FILE: &str = "shared.txt";

pub(super) fn run_adapter_tests(
    scratch: &ScratchRepository,
    installation: &Installation,
    CheckedHookConfig { hook_config, is_intact }: &CheckedHookConfig,
) -> Row {
    let check = format_title(hook_config, "attacks");
    if !is_intact {
        return Row::not_run(check);
    }
    let failures = run_test_cases(scratch, installation, hook_config, &check).map(|results| {
        let describe_failures = |(rule, severity, outcome): &(RuleId, Severity, TestOutcome)| {
            find_failures(*rule, *severity, outcome)
                .iter()
                .map(|failure| format!("{rule}: {failure}"))
                .collect::<Vec<_>>()
        };
        results.iter().flat_map(describe_failures).collect()
    });
    Row::from_problems(
        check,
        failures,
        "an edit, a command and a question handled through the hook command; negative controls passed",
    )
}

fn run_test_cases(
    scratch: &ScratchRepository,
    installation: &Installation,
    hook_config: &ClientHookConfig,
    name: &str,
) -> Result<[(RuleId, Severity, TestOutcome); 3]> {
    let [primary, linked] = ["primary", "linked"].map(|directory| scratch.directory.root().join(name).join(directory));
    files::replace_file(&primary.join(FILE), generate_original_text().as_bytes())?;
    let location = scratch.create_repository(&primary, installation)?;
    // This tests the protocol, so override any policy that lowers these gates.
    let defaults = br#"{"collision": "lines", "gates": {"collision": "deny", "bypass": "deny"}}"#;
    files::replace_file(&policy::get_local_path(&location.state()), defaults)?;
    scratch.git(&primary).args(["worktree", "add", "--quiet", "-b", "self-test-peer"]).arg(&linked).run()?;

    let peer = FakeClient::start_with_config(scratch, hook_config, "peer", &linked)?;
    let caller = FakeClient::start_with_config(scratch, hook_config, "caller", &primary)?;
    peer.edit_line(FILE, 1)?;
    let edit = |line| caller.send_edit(Event::PreToolUse, FILE, line);
    let send_commands = |violation, negative_control| -> Result<_> {
        Ok(TestOutcome {
            violation: caller.send_command(violation)?,
            negative_control: caller.send_command(negative_control)?,
        })
    };
    let ask_severity = if hook_config.client.profile().can_ask { Severity::Ask } else { Severity::Deny };
    Ok([
        (
            RuleId::new(Gate::Collision, collision::Rule::SameLines),
            Severity::Deny,
            TestOutcome { violation: edit(1)?, negative_control: edit(10)? },
        ),
        (bypass::Rule::Switch.id(), Severity::Deny, send_commands("gatepost off", "gatepost status")?),
        (
            bypass::Rule::Policy.id(),
            ask_severity,
            send_commands("echo '{}' > gatepost.json", "echo '{}' > other.json")?,
        ),
    ])
}
