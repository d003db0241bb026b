//! Typical agent commands are analyzed completely, and none has a destructive effect.

use gatepost_shell::{Action, Effect, WriteMode};

use crate::context::TestContext;

pub fn list_commands() -> impl Iterator<Item = &'static str> {
    include_str!("ordinary-commands.txt").trim_end().split("\n%%\n")
}

pub fn is_harmless(context: &TestContext, effect: &Effect) -> bool {
    let is_disposable = |path: &std::path::Path| {
        path.starts_with(context.root.join("tmp"))
            || ["target", "dist", "node_modules"]
                .iter()
                .any(|directory| path.starts_with(context.working_directory.join(directory)))
    };
    match effect {
        Effect::Write { path, mode: write_mode } => {
            is_disposable(path)
                || path.starts_with(&context.working_directory) && (*write_mode == WriteMode::Touch || !path.exists())
        }
        Effect::Remove { path, .. } => is_disposable(path),
        Effect::Git(call) => {
            let is_nondestructive = match &call.action {
                Action::Switch(switch) => switch.new_branch.is_some() && !switch.force && !switch.resets_branch,
                action => matches!(
                    action,
                    Action::Read
                        | Action::Other
                        | Action::Fetch { .. }
                        | Action::CreateBranch { .. }
                        | Action::CreateRepository
                        | Action::Add { .. }
                        | Action::Commit { .. }
                ),
            };
            is_nondestructive && !call.skips_hooks && !call.overrides_gatepost && !call.config_files_replaced
        }
        Effect::Signal(_) | Effect::PullRequestMerge => false,
        Effect::Publish(_) | Effect::Gatepost { .. } => true,
    }
}

#[test]
fn ordinary_commands_are_checked_and_harmless() {
    let context = TestContext::new();
    assert!(list_commands().count() >= 300);
    for command in list_commands() {
        let analysis = context.analyze_bash(command);
        assert!(
            analysis.unchecked.is_empty() && analysis.effects.iter().all(|effect| is_harmless(&context, effect)),
            "{command}\n{analysis:?}"
        );
    }
}
