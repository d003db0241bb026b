//! Typical PowerShell commands are analyzed completely, and none has a destructive effect.

use crate::context::TestContext;
use crate::ordinary::is_harmless;

pub fn list_commands() -> impl Iterator<Item = &'static str> {
    include_str!("ordinary-commands.txt").trim_end().split("\n%%\n")
}

#[test]
fn ordinary_commands_are_checked_and_harmless() {
    let context = TestContext::new();
    let is_flagged = |command: &&str| {
        let analysis = context.analyze_powershell(command);
        !analysis.unchecked.is_empty() || !analysis.effects.iter().all(|effect| is_harmless(&context, effect))
    };
    assert_eq!(list_commands().filter(is_flagged).collect::<Vec<_>>(), [""; 0]);
}
