//! The option tables against the git on PATH.

use gatepost_shell::Action;

use crate::context::TestContext;

/// Each subcommand, with operands for which its action is not `Read`.
const SUBCOMMANDS: [(&str, &str); 22] = [
    ("add", "x"),
    ("commit", ""),
    ("push", ""),
    ("reset", ""),
    ("checkout", "x"),
    ("switch", "x"),
    ("restore", "x"),
    ("checkout-index", ""),
    ("read-tree", "x"),
    ("clean", ""),
    ("rm", "x"),
    ("mv", "x y"),
    ("stash push", ""),
    ("branch", "-d x"),
    ("worktree add", "x"),
    ("merge", "x"),
    ("pull", ""),
    ("rebase", "x"),
    ("cherry-pick", "x"),
    ("revert", "x"),
    ("am", ""),
    ("apply", "x"),
];

fn run_git(context: &TestContext, args: &str) -> String {
    let output = context.build_command("git").args(args.split_whitespace()).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// The spellings of a verb's options, and whether each takes the next word as its value.
fn list_options(context: &TestContext, verb: &str) -> Vec<(String, bool)> {
    let mut options = Vec::new();
    for line in run_git(context, &format!("{verb} --help-all")).lines().filter(|line| line.starts_with("    -")) {
        let usage = line.trim().split("  ").next().unwrap().replace("[no-]", "").replace(',', "");
        let words: Vec<_> = usage.split(' ').collect();
        let names: Vec<_> = words.iter().take_while(|word| word.starts_with('-')).collect();
        let takes_value = words.get(names.len()).is_some_and(|word| word.starts_with(['<', '(', '[', '.']));
        options.extend(names.iter().map(|name| (name.split('[').next().unwrap().to_owned(), takes_value)));
    }
    options
}

#[test]
fn option_arity_matches_git_help() {
    let context = TestContext::new();
    run_git(&context, "init");
    let (mut compared_count, mut mismatches) = (0, Vec::new());
    // Git gives these a value only when one follows, and either way the call is a listing.
    let filters = ["--contains", "--no-contains", "--merged", "--no-merged", "--with", "--without"];
    for (verb, operands) in SUBCOMMANDS {
        for (option, takes_value) in
            list_options(&context, verb).into_iter().filter(|(name, _)| !filters.contains(&name.as_str()))
        {
            let is_read = |last: &str| {
                context.list_git_calls(&format!("git {verb} {operands} {option} {last}"))[0].action == Action::Read
            };
            // An option that requires a value consumes `--help` as that value.
            if is_read("--help") == takes_value && !is_read("value") {
                mismatches.push(format!("{verb} {option}"));
            }
            compared_count += 1;
        }
    }
    assert_eq!(mismatches, [""; 0]);
    assert!(compared_count > 500, "only {compared_count} options were found");
}

#[test]
fn only_no_verify_option_sets_skips_hooks() {
    let context = TestContext::new();
    run_git(&context, "init");
    for (verb, operands) in SUBCOMMANDS {
        let spellings = run_git(&context, &format!("{verb} --git-completion-helper-all"));
        for option in spellings.split_whitespace() {
            let call = context.list_git_calls(&format!("git {verb} {operands} {option}")).remove(0);
            assert_eq!(call.skips_hooks, option == "--no-verify", "git {verb} {option}");
        }
    }
}
