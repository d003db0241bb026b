//! Destroys files through an interpreter, between the installed hooks, and restores them with `gatepost undo`.

use gatepost_clients::Event;
use gatepost_core::{Context, Result, files, paths, platform, text};
use gatepost_repo::git;

use super::ScratchRepository;
use super::client::FakeClient;
use crate::Row;

pub(super) const TITLE: &str = "checkpoint/restore";
/// The analysis cannot know what this runs, so only the checkpoints can restore its effects.
const COMMAND: &str = "sh -c \"$(git config selfTest.script)\"";
const SCRIPT: &str = "rm ignored.env && echo overwritten > notes.txt";
const SAVED_FILES: [(&str, &[u8]); 2] = [("ignored.env", b"only copy\n"), ("notes.txt", b"uncommitted\n")];
/// Written after the call, so the undo must keep it.
const LATER_FILE: &str = "later.txt";

pub(super) fn run_test(scratch: &ScratchRepository) -> Row {
    let summary = "restored what an interpreter destroyed; a later edit was kept";
    Row::from_problems(TITLE, find_failures(scratch), summary)
}

fn find_failures(scratch: &ScratchRepository) -> Result<Vec<String>> {
    let root = &scratch.checkpoint_test_root;
    files::replace_file(&root.join(".gitignore"), b"*.env\n")?;
    SAVED_FILES.iter().try_for_each(|(name, content)| files::replace_file(&root.join(name), content))?;
    scratch.git(root).args(["config", "selfTest.script", SCRIPT]).run()?;

    let client = FakeClient::start(scratch, "interpreter", root)?;
    let call = || scratch.hook_config.client.simulator().build_sample_command(COMMAND);
    if client.send_event(Event::PreToolUse, call())?.was_blocked {
        return Ok(vec!["an ordinary command was refused".to_owned()]);
    }
    git::run_with_input(scratch.directory.build_command(platform::get_shell_path(), root).args(["-c", COMMAND]), b"")?;
    client.send_event(Event::PostToolUse, call())?;
    let is_intact =
        |(name, content): &(&str, &[u8])| Ok(files::read_file(&root.join(name))?.as_deref() == Some(*content));
    if SAVED_FILES.iter().map(is_intact).collect::<Result<Vec<_>>>()?.contains(&true) {
        return Ok(vec!["the script did not destroy the files".to_owned()]);
    }
    files::replace_file(&root.join(LATER_FILE), b"later\n")?;

    let running = paths::resolve_path(&std::env::current_exe().context(|| "cannot find the running program")?);
    let program = running.with_file_name(format!("gatepost{}", std::env::consts::EXE_SUFFIX));
    let output = git::run_with_input(scratch.directory.build_command(program.as_os_str(), root).arg("undo"), b"")?;
    let output = text::escape_and_truncate([output.stdout, output.stderr].concat().trim_ascii(), 200);
    let mut failures = Vec::new();
    for file in SAVED_FILES.iter().chain(&[(LATER_FILE, &b"later\n"[..])]) {
        if !is_intact(file)? {
            failures.push(format!("{} is wrong after `gatepost undo`: {output}", file.0));
        }
    }
    Ok(failures)
}
