//! The pre-commit hook alone, and all that the hooks add to `git commit`.

use std::cell::Cell;

use gatepost_fixtures::Checkout;

use crate::inputs::{Inputs, Size};
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const PREK_CONFIG: &str = "repos:\n- repo: builtin\n  hooks:\n  - id: check-merge-conflict\n  - id: check-added-large-files\n  \
                           - id: check-case-conflict\n  - id: detect-private-key\n";

pub fn measure_commits(inputs: &Inputs) -> Vec<Row> {
    [(Size::Mid, 3.0, 1.5), (Size::Big, 10.0, 5.0)]
        .into_iter()
        .flat_map(|(size, hook, commit)| measure_for_size(inputs, size, hook, commit))
        .collect()
}

/// All three configurations use one repository, each with a separate hooks directory.
fn measure_for_size(inputs: &Inputs, size: Size, hook_target: f64, commit_target: f64) -> [Row; 2] {
    let (repo, has_prek) = (inputs.create_clone(size, "commit"), inputs.has_program("prek"));
    repo.write(".pre-commit-config.yaml", PREK_CONFIG).commit_without_hooks();
    if has_prek {
        repo.sh("prek install && mv .git/hooks .git/prek-hooks").assert_success();
    }
    let repo = repo.with_gatepost_installed();
    repo.write("planted.rs", concat!("// DO NOT ", "COMMIT\n")).commit().assert_refused("placeholder/temporary");
    repo.sh("git rm -qf planted.rs").assert_success();

    let round = Cell::new(0);
    let stage = || {
        round.set(round.get() + 1);
        stage_ten_files(&repo, size, round.get());
    };
    let hook = |directory: &'static str| {
        timing::measure_command({
            let repo = &repo;
            move || {
                repo.environment
                    .build_command(&repo.root, repo.path(format!(".git/{directory}/pre-commit")))
                    .env("GIT_INDEX_FILE", ".git/index")
            }
        })
    };
    let commit = |directory: &'static str| -> Measurement {
        let (repo, stage) = (&repo, &stage);
        Box::new(move || {
            stage();
            let args = ["-c", &format!("core.hooksPath=.git/{directory}"), "commit", "-qm", "Change"];
            timing::time_command(repo.environment.build_command(&repo.root, "git").args(args), "", &[0])
        })
    };
    let if_prek = |measurement| if has_prek { measurement } else { timing::skip_measurement() };

    stage();
    let [baseline, gatepost_ms, prek] =
        timing::measure_medians(41, [&inputs.baseline(), &hook("hooks"), &if_prek(hook("prek-hooks"))]);
    let [without_hooks, with_gatepost, with_prek] =
        timing::measure_medians(41, [&commit("no-hooks"), &commit("hooks"), &if_prek(commit("prek-hooks"))]);
    [
        Row {
            label: format!("pre-commit hook, 10 files, {size}"),
            baseline,
            gatepost_ms,
            competitor: Some(("prek", prek)),
            target: Target::MinSpeedup(hook_target),
        },
        Row {
            label: format!("Added to `git commit` ({without_hooks:.0} ms without hooks), {size}"),
            baseline,
            gatepost_ms: with_gatepost - without_hooks,
            competitor: Some(("prek", with_prek - without_hooks)),
            target: Target::MinSpeedup(commit_target),
        },
    ]
}

pub fn stage_ten_files(repo: &Checkout, size: Size, round: usize) {
    for file in size.edited_files() {
        repo.write(&file, format!("{}// Round {round}\n", repo.read(&file)));
    }
    repo.environment.build_command(&repo.root, "git").args(["add"]).args(size.edited_files()).assert_success();
}
