//! Git is the oracle for which files are uncommitted.

use gatepost_fixtures::{check_property, run_isolated};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use proptest::sample::select;

const STEPS: &[&str] = &[
    "echo more >> a.txt",
    "sed -i s/line/LINE/ b.txt",
    "touch a.txt b.txt",
    "rm -r d/e",
    "rm -r d; touch d",
    "touch d.x d-x d0 d/e.x; git add -A; git commit -qm Names; touch d.y; rm d0",
    "chmod +x a.txt",
    "rm b.txt; mkdir b.txt; touch b.txt/x",
    "touch n.log keep.log build/new d/x1 d/y",
    "mkdir -p u/v empty; touch u/v/w",
    "ln -sf b.txt link",
    "git init -q nested",
    "mkfifo pipe",
    "echo k >> build/kept",
    "rm -r d; ln -s build d",
    "git add -A",
    "git mv a.txt z.txt",
    "touch i; git add -N i",
    ": > a.txt",
];

#[test]
fn uncommitted_files_match_git_status() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        repo.write(".gitignore", "*.log\nbuild/\n!keep.log\n")
            .write("d/e/f.txt", "f\n")
            .write("build/kept", "k\n")
            .write("d/.gitignore", "/x*\n");
        repo.sh("ln -s a.txt link && git add -Af && git commit -qm Files").assert_success();
        let compare_after = |script: &str| {
            repo.sh(&format!("git reset -q --hard; git clean -qffdx; rm -f pipe; {script}; true")).assert_success();
            let opened = Repo::open(Location::discover_or_fail(Some(&repo.root)).unwrap()).unwrap();
            let actual = opened.list_uncommitted(&opened.find_primary().unwrap()).unwrap();
            let expected =
                repo.sh("git status --porcelain -uall --no-renames | cut -c4- | sed 's,/$,,'").assert_success().stdout;
            assert_eq!(
                actual.iter().map(|entry| format!("{}\n", entry.path)).collect::<String>(),
                expected,
                "{script}"
            );
        };
        STEPS.iter().copied().for_each(compare_after);
        check_property(43, [select(STEPS), select(STEPS)], |steps| compare_after(&steps.join("; ")));
    });
}
