//! GitHub's `gh`.

use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::text::Text;
use crate::{Action, Effect, Switch, Word, git};

pub fn run_gh(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = "R,repo= f,force detach disable-auto b,body= branch= t,subject= F,body-file= A,author-email= \
                 match-head-commit=";
    super::publishers::report_publication(interpreter, state, "gh", args);
    let options = Options::parse(table, args);
    match *options.operands {
        _ if options.asks_for_help => {}
        [b"pr", b"merge", ..] if !options.has("disable-auto") => interpreter.report_effect(Effect::PullRequestMerge),
        [b"pr", b"checkout" | b"co", ..] | [b"co", ..] => {
            let (detach, force) = (options.has("detach"), options.has("force"));
            git::report_action(
                interpreter,
                state,
                Action::Switch(Switch { target: Some(Word::Unknown), detach, force, ..Switch::default() }),
            );
        }
        _ => {}
    }
    interpreter.record_unknown_call(args);
}
