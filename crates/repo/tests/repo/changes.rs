//! Git is the oracle for which paths a change touches.

use std::cell::Cell;

use gatepost_fixtures::{TestEnvironment, check_property};
use gatepost_repo::location::Location;
use gatepost_repo::{Delta, Repo};
use proptest::prelude::*;

/// Names that sort around `/`, so that a file and a directory of the same name are not adjacent in the index.
const NAMES: &[&str] = &["a", "a.b", "a-", "a0", "b", "B c"];

/// Generates the script that changes the files for one commit.
fn generate_commit_script() -> impl Strategy<Value = String> {
    let step = (prop::collection::vec(prop::sample::select(NAMES), 1..4), 0..3_u8, 0..8_u8)
        .prop_map(|(parts, number, action_index)| build_step(&parts, number, action_index));
    prop::collection::vec(step, 1..6).prop_map(|steps| steps.concat())
}

fn build_step(parts: &[&str], number: u8, action_index: u8) -> String {
    let path = parts.join("/");
    let create_parents = (1..parts.len())
        .map(|depth| format!("p='{}'; [ -d \"$p\" ] || {{ rm -f \"$p\"; mkdir \"$p\"; }}; ", parts[..depth].join("/")));
    let action = match action_index {
        0 => "git add -A".to_owned(),
        1 => format!("ln -s target{number} '{path}'; git add -A"),
        2 => format!("echo {number} > '{path}'; chmod +x '{path}'; git add -A"),
        3 => format!("git add -A; echo {number} > '{path}'; git add -N '{path}'"),
        4 => format!("echo unstaged > '{path}'; git write-tree >/dev/null"),
        _ => format!("echo {number} > '{path}'; git add -A"),
    };
    format!("{}rm -rf '{path}'; {action};", create_parents.collect::<String>())
}

/// Formats `delta` like `git diff --raw`.
fn format_delta(delta: &Delta) -> Vec<String> {
    let format_id = |entry: Option<gatepost_repo::Entry>| entry.map(|entry| entry.id.to_string()).unwrap_or_default();
    delta.per_parent[0]
        .iter()
        .map(|change| format!("{} {} {}", change.path, format_id(change.old), format_id(change.new)))
        .collect()
}

fn parse_raw_diff(raw: &str) -> Vec<String> {
    let changes = raw.lines().filter_map(|line| {
        let (metadata, path) = line.split_once('\t')?;
        let ids: Vec<_> = metadata
            .split(' ')
            .skip(2)
            .take(2)
            .map(|id| if id.trim_matches('0').is_empty() { "" } else { id })
            .collect();
        Some(format!("{} {} {}", path.trim_end(), ids[0], ids[1]))
    });
    changes.collect()
}

#[test]
fn index_and_commit_diffs_match_git_on_generated_histories() {
    let compared_count = Cell::new(0);
    let histories = ["", "&& git config core.splitIndex true", "--object-format=sha256"]
        .map(|options| (Just(options), prop::collection::vec(generate_commit_script(), 25)));
    let compare_history = |(options, scripts): (&str, Vec<String>)| {
        let directory = TestEnvironment::new("").create_directory("repo");
        directory.sh(&format!("git init -q {options} && git commit -q --allow-empty -m Start")).assert_success();
        let open_repo = || Repo::open(Location::find_containing(&directory.root).unwrap().unwrap()).unwrap();
        let resolve_head = || open_repo().resolve_revision(b"HEAD").unwrap().unwrap();
        for steps in scripts {
            let parent = resolve_head();
            directory.sh(&steps).assert_success();
            let staged = format_delta(&open_repo().diff_index(&[parent]).unwrap());
            // With a cached tree, as in commit hooks, the index is read through the fast path.
            directory.sh("git write-tree").assert_success();
            assert_eq!(format_delta(&open_repo().diff_index(&[parent]).unwrap()), staged, "{steps}");
            let raw = directory
                .sh("git commit -q --allow-empty -m Next && git diff --raw --no-renames --no-abbrev HEAD^ HEAD")
                .assert_success()
                .stdout;
            assert_eq!(staged, parse_raw_diff(&raw), "{steps}");
            assert_eq!(staged, format_delta(&open_repo().diff_commit(resolve_head(), &[parent]).unwrap()), "{steps}");
            compared_count.update(|count| count + staged.len());
        }
    };
    check_property(1, histories, |histories| histories.into_iter().for_each(compare_history));
    assert!(compared_count.get() > 150, "only {compared_count:?} changes were compared");
}
