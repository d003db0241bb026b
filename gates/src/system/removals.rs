//! The removals for which the shell analysis reports no effect: of a name that is known only at run time, of the files
//! that an unevaluated test of `find` may select, and by `rimraf`, which a package runner starts.

use std::path::PathBuf;

use gatepost_core::{Result, paths};
use gatepost_policy::SystemRule;
use gatepost_shell::Command;

use super::files::{OutsideData, REMOVAL_DESCRIPTION, report_loss};
use crate::context::GateContext;
use crate::output::GateOutput;

pub(super) enum Removal {
    Path(PathBuf),
    /// An unknown entry of this directory. If a variable is empty, it is the directory itself.
    EntryOf(PathBuf),
}

/// Reads no file.
pub(super) fn list_removals(command: &Command) -> impl Iterator<Item = Removal> {
    let is_rimraf = command.program == "rimraf";
    let directory = command.directory.as_ref().filter(|_| command.host.is_none());
    let directory = directory.filter(|_| is_rimraf || is_recursive_removal(command));
    let by_argument = directory.into_iter().flat_map(move |directory| {
        command.arguments.iter().filter_map(move |argument| match argument.split_once(Command::UNKNOWN) {
            None => is_rimraf.then(|| Removal::Path(directory.join(argument))),
            Some((parent, rest)) => {
                let is_any_entry = rest.trim_matches(['/', '\\', '*', Command::UNKNOWN]).is_empty();
                (parent.ends_with(std::path::is_separator) && is_any_entry)
                    .then(|| Removal::EntryOf(directory.join(parent)))
            }
        })
    });
    by_argument.chain(command.possible_removals.iter().filter(|_| command.host.is_none()).cloned().map(Removal::Path))
}

fn is_recursive_removal(command: &Command) -> bool {
    let has_option = |accepts: fn(&str) -> bool| {
        command.arguments.iter().filter_map(|argument| argument.strip_prefix('-')).any(accepts)
    };
    let is_recursive = if command.program.eq_ignore_ascii_case("remove-item") {
        has_option(|name| name.starts_with(['r', 'R']))
    } else {
        command.program == "rm"
            && has_option(|name| name == "-recursive" || (!name.starts_with('-') && name.contains(['r', 'R'])))
    };
    is_recursive && !has_option(|name| name.eq_ignore_ascii_case("whatif"))
}

pub(super) fn check_removals(context: &GateContext, output: &mut GateOutput, commands: &[Command]) -> Result<()> {
    for removal in commands.iter().flat_map(list_removals) {
        let outside_data = OutsideData::new(context);
        match removal {
            Removal::Path(path) if path.exists() && !path.is_symlink() => {
                let path = paths::resolve_path(&path);
                if outside_data.exists_at(&path)? {
                    report_loss(context, output, SystemRule::Remove, &path, REMOVAL_DESCRIPTION);
                }
            }
            Removal::EntryOf(directory) if directory.is_dir() => {
                let directory = paths::resolve_path(&directory);
                if outside_data.exists_inside(&directory)? {
                    let description = "this removes a name that is known only at run time from a directory outside \
                                       the clone, or the whole directory if a variable is empty";
                    report_loss(context, output, SystemRule::Remove, &directory, description);
                }
            }
            Removal::Path(_) | Removal::EntryOf(_) => {}
        }
    }
    Ok(())
}
