//! Scans of a whole tree.

use crate::inputs::Inputs;
use crate::table::{Row, Target};
use crate::timing::{self, Measurement};

const KINGFISHER_FINDINGS_EXIT_CODE: i32 = 200;

pub fn measure_scans(inputs: &Inputs) -> Vec<Row> {
    let tree = inputs.environment.create_directory("tree");
    inputs.copy_source_tree(&tree);
    tree.write("planted.rs", concat!("a\u{202e}b // DO NOT ", "COMMIT\n"));
    tree.sh("gatepost-ascii").assert_refused("ascii/bidi");
    tree.sh("gatepost-placeholders").assert_refused("placeholder/temporary");

    tree.write("home.txt", format!("{}/notes\n", inputs.environment.home().display()))
        .sh("gatepost-leaks")
        .assert_refused("leak/home-path");

    let run = |script: &'static str| -> Measurement {
        let tree = &tree;
        let is_installed = script.split(' ').next().is_some_and(|program| inputs.has_program(program));
        let findings_exit_code = if script.starts_with("kingfisher") { KINGFISHER_FINDINGS_EXIT_CODE } else { 1 };
        if is_installed {
            Box::new(move || timing::time_command(tree.sh(script), "", &[0, findings_exit_code]))
        } else {
            timing::skip_measurement()
        }
    };
    let measurements = [
        &inputs.baseline(),
        &run("gatepost-ascii"),
        &run(r"rg --count '[^\x00-\x7F]' ."),
        &run("gatepost-placeholders"),
    ];
    let [baseline, ascii, ripgrep, placeholders] = timing::measure_medians(21, measurements);
    let [leaks, kingfisher, all] = timing::measure_medians(
        7,
        [
            &run("gatepost-leaks"),
            &run("kingfisher scan . --no-validate --no-update-check --quiet"),
            &run("gatepost check"),
        ],
    );
    let row = |scan: &str, gatepost_ms, peer, target| Row {
        label: format!("{scan} scan of a 24 MB tree"),
        baseline,
        gatepost_ms,
        competitor: peer,
        target,
    };
    vec![
        row("ASCII", ascii, Some(("ripgrep", ripgrep)), Target::MinSpeedup(1.0)),
        row("Leak", leaks, Some(("kingfisher", kingfisher)), Target::MinSpeedup(10.0)),
        row("Placeholder", placeholders, None, Target::None),
        row("`gatepost check`", all, None, Target::None),
    ]
}
