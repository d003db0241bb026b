//! The programs whose effects or output are modeled.

mod apply_patch;
pub mod copy;
mod find;
mod find_expression;
mod github;
mod inline_code;
pub mod patch;
mod printers;
pub mod processes;
mod publishers;
mod readers;
pub mod remote;
mod rsync;
pub mod runners;
mod searchers;
mod wrappers;
mod writers;

pub use printers::format_printf;
pub use readers::{is_reader, record_printed_files};
pub(crate) use searchers::parse_git_grep;

use crate::run::{self, Interpreter, ShellState};
use crate::text::{self, Text};
use crate::{Effect, git, powershell};

pub type Program = fn(&mut Interpreter, &ShellState, &[Text]);

pub fn find_shell(name: &[u8]) -> Option<Program> {
    Some(match name {
        b"sh" | b"bash" | b"dash" | b"ash" | b"ksh" | b"zsh" => run::run_shell,
        b"pwsh" => powershell::run_pwsh,
        b"powershell" => powershell::run_windows_powershell,
        _ => return None,
    })
}

pub fn find_program(name: &[u8]) -> Option<Program> {
    find_program_with_effects(name).or_else(|| find_printer(name))
}

/// Whether the program `name` can have effects that are modeled.
pub fn may_have_effects(name: &[u8]) -> bool {
    name.contains(&b'/') || find_program_with_effects(name).is_some() || processes::sends_signals(name)
}

fn find_program_with_effects(name: &[u8]) -> Option<Program> {
    Some(match name {
        b"git" | [b'g', b'i', b't', b'-', ..] => git::run_git,
        b"gh" => github::run_gh,
        b"glab" => publishers::run_glab,
        b"gatepost" => run_gatepost,

        b"env" => wrappers::run_env,
        b"sudo" | b"doas" => wrappers::run_sudo,
        b"xargs" => wrappers::run_xargs,
        b"flock" => wrappers::run_flock,
        b"timeout" | b"gtimeout" => |interpreter, state, args| {
            wrappers::run_simple_wrapper(interpreter, state, args, "k,kill-after= s,signal=", 1)
        },
        b"nice" => {
            |interpreter, state, args| wrappers::run_simple_wrapper(interpreter, state, args, "n,adjustment=", 0)
        }
        b"ionice" => |interpreter, state, args| {
            wrappers::run_simple_wrapper(interpreter, state, args, "c,class= n,classdata=", 0)
        },
        b"stdbuf" => |interpreter, state, args| {
            wrappers::run_simple_wrapper(interpreter, state, args, "i,input= o,output= e,error=", 0)
        },
        b"time" => {
            |interpreter, state, args| wrappers::run_simple_wrapper(interpreter, state, args, "f,format= o,output=", 0)
        }
        b"nohup" | b"setsid" | b"busybox" => {
            |interpreter, state, args| wrappers::run_simple_wrapper(interpreter, state, args, "", 0)
        }
        b"find" => find::run_find,

        b"cp" => copy::run_cp,
        b"mv" => copy::run_mv,
        b"ln" => copy::run_ln,
        b"install" => copy::run_install,
        b"rsync" => rsync::run_rsync,
        b"patch" => patch::run_patch,
        b"apply_patch" | b"applypatch" => apply_patch::run_apply_patch,
        b"rm" | b"unlink" => writers::run_rm,
        b"rmdir" => writers::run_rmdir,

        b"mkdir" => writers::run_mkdir,
        b"mktemp" => writers::run_mktemp,
        b"touch" => writers::run_touch,
        b"chmod" => writers::run_chmod,
        b"tee" => writers::run_tee,
        b"sed" | b"gsed" => writers::run_sed,
        b"perl" => writers::run_perl,
        b"shred" => writers::run_shred,
        b"dd" => writers::run_dd,
        b"truncate" => writers::run_truncate,
        b"sort" => writers::run_sort,
        b"curl" => writers::run_curl,
        b"wget" => writers::run_wget,
        _ => return find_shell(name),
    })
}

fn find_printer(name: &[u8]) -> Option<Program> {
    Some(match name {
        b"echo" => printers::run_echo,
        b"printf" => |interpreter, _, args| interpreter.print(format_printf(args)),
        b"cat" => printers::run_cat,
        b"ls" => printers::run_ls,
        b"pwd" => printers::run_pwd,
        b"dirname" => printers::run_dirname,
        b"basename" => printers::run_basename,
        b"realpath" => printers::run_realpath,
        b"readlink" => printers::run_readlink,
        b"which" => printers::run_which,
        _ => return None,
    })
}

fn run_gatepost(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let args = match args {
        [option, _, rest @ ..] if option == b"--color" => rest,
        [option, rest @ ..] if option.starts_with(b"--color=") => rest,
        _ => args,
    };
    interpreter.report_effect(Effect::Gatepost { args: args.iter().map(|arg| text::to_starred_string(arg)).collect() });
    interpreter.record_unknown_call(args);
    if args.first().is_some_and(|verb| verb == b"lock")
        && let Some(separator) = args.iter().position(|arg| arg == b"--")
    {
        interpreter.run_program(state, &args[separator + 1..]);
    }
}
