//! The picture in the README. `assets/generate` rewrites it.

use super::create_busy_clone;
use crate::distribution::{PROJECT_ROOT, read_project_file};

const PICTURE_PATH: &str = "assets/status.svg";

/// The 16 terminal colours of a dark theme.
fn build_palette() -> anstyle_svg::Palette {
    let colors = [0x16_1b22_u32, 0xff_7b72, 0x56_d364, 0xe3_b341, 0x79_b8ff, 0xd2_a8ff, 0x56_d4dd, 0xe6_edf3];
    anstyle_svg::Palette(std::array::from_fn(|index| {
        let [_, red, green, blue] = colors[index % colors.len()].to_be_bytes();
        (red, green, blue).into()
    }))
}

#[test]
fn picture_matches_real_output() {
    let (_repo, [agent, _others @ ..]) = create_busy_clone();
    let call = agent.build_call("Bash", serde_json::json!({ "command": "python3 cleanup.py" }));
    agent.perform_call(call, || _ = agent.checkout.sh("rm .env src/limits.py").assert_success());
    let render_command = |(command, comment): (&str, &str)| {
        let output = agent.checkout.run_in_terminal(command, 0).get_raw_output().replace('\r', "");
        format!("\x1b[35m$\x1b[0m \x1b[1m{command}\x1b[0m\x1b[2m{comment}\x1b[0m\n{output}")
    };
    let commands =
        [("gatepost status", ""), ("gatepost undo", "    # an agent's script deleted two files that git never had")];
    let transcript = commands.map(render_command).join("\n");
    let picture = anstyle_svg::Term::new().palette(build_palette()).render_svg(&transcript);
    // Dimmed text is too faint by default, and some renderers ignore `opacity` on a `tspan`.
    let picture = picture.replace("opacity: 0.4", "fill-opacity: 0.6");
    if std::env::var_os("GATEPOST_UPDATE_ASSETS").is_some() {
        std::fs::write(format!("{PROJECT_ROOT}/{PICTURE_PATH}"), &picture).unwrap();
    }
    assert!(read_project_file(PICTURE_PATH) == picture, "run assets/generate; the output is now:\n{transcript}");
}
