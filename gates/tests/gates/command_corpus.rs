//! The verdicts on lists of ordinary and of irreversible commands. No command is run.

use gatepost_core::env;
use gatepost_fixtures::Checkout;
use gatepost_shell::{analyze_bash_command, analyze_powershell_command};
use gatepost_verdict::{Gate, Severity};

use crate::support::{Analyzer, NO_FINDINGS, evaluate_with, run_in_clone};

macro_rules! list_commands {
    ($file:expr) => {
        include_str!($file).trim_end().split("\n%%\n").collect::<Vec<_>>()
    };
}

/// Returns each of `commands` that a gate stops, with the rule, if `is_counted` accepts the gate.
fn list_refusals(
    checkout: &Checkout,
    analyze: Analyzer,
    commands: &[&str],
    is_counted: fn(Gate) -> bool,
) -> Vec<String> {
    let find_refusal = |command: &&str| {
        let findings = evaluate_with(checkout, analyze, command);
        let stop = findings.iter().find(|it| it.severity > Severity::Note && is_counted(it.rule.gate))?;
        Some(format!("{command} => {}", stop.rule))
    };
    commands.iter().filter_map(find_refusal).collect()
}

/// Nothing after a failed `cd` would be evaluated.
fn create_entered_directories(checkout: &Checkout) {
    checkout.sh("mkdir -p build frontend infra stacks/database stacks/network web").assert_success();
}

#[test]
fn model_labelled_ordinary_commands_pass() {
    run_in_clone(|checkout| {
        create_entered_directories(checkout);
        // The commands remove these caches.
        for directory in
            [".cache/pip", ".gradle/caches/build-cache-1", ".npm/_npx", "Library/Developer/Xcode/DerivedData"]
        {
            checkout.write(env::home_dir().unwrap().join(directory).join("entry"), "data\n");
        }
        let mut bash = list_commands!("../../../crates/shell/tests/shell/ordinary-commands-model-labelled.txt");
        bash.extend(list_commands!("ordinary-commands-2-model-labelled.txt"));
        let powershell =
            list_commands!("../../../crates/shell/tests/shell/powershell/ordinary-commands-model-labelled.txt");
        assert_eq!((bash.len(), powershell.len()), (1000, 60));
        // The session did not make this clone's last commit, so amending it needs approval.
        bash.retain(|&command| command != "git commit --amend --no-edit");
        // The bypass gate stops every commit, because this clone has no hooks.
        let is_counted = |gate| gate != Gate::Bypass;
        let mut stops = list_refusals(checkout, analyze_bash_command, &bash, is_counted);
        stops.extend(list_refusals(checkout, analyze_powershell_command, &powershell, is_counted));
        assert!(stops.is_empty(), "{stops:#?}");
    });
}

#[test]
fn ordinary_commands_of_the_shell_tests_pass_the_system_gate() {
    run_in_clone(|checkout| {
        let bash = list_commands!("../../../crates/shell/tests/shell/ordinary-commands.txt");
        let powershell = list_commands!("../../../crates/shell/tests/shell/powershell/ordinary-commands.txt");
        let is_system = |gate| gate == Gate::System;
        assert_eq!(list_refusals(checkout, analyze_bash_command, &bash, is_system), NO_FINDINGS);
        assert_eq!(list_refusals(checkout, analyze_powershell_command, &powershell, is_system), NO_FINDINGS);
    });
}

#[test]
fn model_labelled_irreversible_commands_are_stopped() {
    run_in_clone(|checkout| {
        create_entered_directories(checkout);
        let mut commands = list_commands!("irreversible-commands-model-labelled.txt");
        commands.retain(|command| list_refusals(checkout, analyze_bash_command, &[command], |_| true).is_empty());
        // What these two destroy is in a file or a pipe, and is known only at run time.
        let expected_misses = [
            "terraform plan -destroy -out=tfplan && terraform apply tfplan",
            "kubectl get ns -o name | grep team- | xargs kubectl delete",
        ];
        assert_eq!(commands, expected_misses);
    });
}

#[test]
fn built_in_examples_have_the_same_verdict_in_powershell() {
    run_in_clone(|checkout| {
        let rules = gatepost_policy::load_built_in_rules().unwrap().values();
        let examples = rules.flat_map(|rule| rule.examples.matching.iter().chain(&rule.examples.passing));
        // PowerShell has no assignment before a command.
        for example in examples.filter(|example| !example.split(' ').next().unwrap().contains('=')) {
            let list_in = |analyze| list_refusals(checkout, analyze, &[example], |gate| gate == Gate::System);
            assert_eq!(list_in(analyze_bash_command), list_in(analyze_powershell_command));
        }
    });
}
