//! Git is the oracle for the merge bases of many commits.

use std::fmt::Write;

use gatepost_fixtures::{check_property, run_isolated};
use gatepost_repo::location::Location;
use gatepost_repo::{MergeBaseTable, Repo};
use proptest::prelude::*;

const COMMIT_COUNT: usize = 80;
const TIP_COUNT: usize = 5;

#[test]
fn merge_base_table_matches_git() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        // Each commit has the distances to its parents. One without parents starts an unrelated history.
        let parents = prop_oneof![1 => Just(Vec::new()), 40 => prop::collection::vec(1..7_usize, 1..3)];
        check_property(8, prop::collection::vec(parents, COMMIT_COUNT), |history| {
            let mut stream = String::new();
            for (number, distances) in (1_usize..).zip(history) {
                let branch = format!("refs/heads/tip{}", number % TIP_COUNT);
                writeln!(stream, "reset {branch}\ncommit {branch}\nmark :{number}").unwrap();
                writeln!(stream, "committer T <t@example.invalid> 1 +0000\ndata 3\n{number:03}").unwrap();
                let parents = distances.into_iter().filter(|&distance| distance < number).map(|it| number - it);
                std::iter::zip(["from", "merge"], parents)
                    .for_each(|(key, mark)| writeln!(stream, "{key} :{mark}").unwrap());
            }
            repo.sh("git fast-import --quiet --force").input(stream).assert_success();
            let opened = Repo::open(Location::discover_or_fail(Some(&repo.root)).unwrap()).unwrap();
            let tips: Vec<_> = opened.list_branch_tips().unwrap().into_iter().collect();
            let generated =
                (0..TIP_COUNT).map(|it| opened.find_branch_tip(format!("tip{it}").as_bytes()).unwrap().unwrap());
            let table = MergeBaseTable::build(&opened, generated.collect()).unwrap();
            for (left, right) in (0..tips.len()).flat_map(|right| (0..right).map(move |left| (left, right))) {
                let expected = repo.sh(&format!("git merge-base --all {} {}", tips[left], tips[right])).run().stdout;
                match table.find_merge_base(tips[left], tips[right]).unwrap() {
                    Some(actual) => assert!(expected.contains(&actual.to_string()), "{actual} is not in {expected}"),
                    None => assert_eq!(expected, ""),
                }
            }
        });
    });
}
