//! The cmdlets whose effects or output are modeled, with their aliases and parameters.

mod content;
mod items;
mod listing;
mod objects;
mod processes;
mod readers;
mod session;

use super::PowerShellInterpreter;
use super::binding::{BoundArguments, EvaluatedArgument, Signature};
use super::calls::PipelineInput;
use super::paths::{self, matches_wildcard};
use super::value::{Value, fold_case};
use crate::run::{Jump, ShellState, Status};
use crate::text::Text;

/// Returns `None` if it stops early, which makes its output unknown.
type CmdletHandler = fn(&mut PowerShellInterpreter, &mut ShellState, &CmdletCall) -> Option<()>;

pub struct Cmdlet {
    parameters: &'static str,
    run: CmdletHandler,
    pub has_effects: bool,
}

struct CmdletCall {
    bound: BoundArguments,
    input: PipelineInput,
}

fn resolve_alias(name: &str, on_windows: bool) -> &str {
    match (name, on_windows) {
        ("ri" | "del" | "erase" | "rd", _) | ("rm" | "rmdir", true) => "remove-item",
        ("cpi" | "copy", _) | ("cp", true) => "copy-item",
        ("mi" | "move", _) | ("mv", true) => "move-item",
        ("gci" | "dir", _) | ("ls", true) => "get-childitem",
        ("gc" | "type", _) | ("cat", true) => "get-content",
        ("echo", _) | ("write", true) => "write-output",
        ("saps", _) | ("start", true) => "start-process",
        ("ac", true) => "add-content",
        ("sc", true) => "set-content",
        ("tee", true) => "tee-object",
        ("sort", true) => "sort-object",
        ("spps", _) | ("kill", true) => "stop-process",
        ("gps", _) | ("ps", true) => "get-process",
        ("gcim" | "gwmi" | "get-wmiobject", _) => "get-ciminstance",
        ("md", _) => "mkdir",
        ("rni" | "ren", _) => "rename-item",
        ("ni", _) => "new-item",
        ("gi", _) => "get-item",
        ("si", _) => "set-item",
        ("clc", _) => "clear-content",
        ("cd" | "sl" | "chdir", _) => "set-location",
        ("pushd", _) => "push-location",
        ("popd", _) => "pop-location",
        ("pwd" | "gl", _) => "get-location",
        ("%" | "foreach", _) => "foreach-object",
        ("?" | "where", _) => "where-object",
        ("select", _) => "select-object",
        ("iex", _) => "invoke-expression",
        ("icm", _) => "invoke-command",
        ("iwr" | "irm", _) => "invoke-webrequest",
        ("rvpa" | "cvpa", _) => "resolve-path",
        ("epcsv", _) => "export-csv",
        ("sal" | "nal", _) => "set-alias",
        ("set" | "sv" | "nv", _) => "set-variable",
        _ => {
            name.rsplit_once('\\').filter(|(module, _)| module.starts_with("microsoft.")).map_or(name, |(_, name)| name)
        }
    }
}

macro_rules! item_table {
    ($own:literal) => {
        concat!("path# literalpath,lp,pspath= filter= include= exclude= force credential= ", $own)
    };
}

pub fn find_cmdlet(name: &str, on_windows: bool) -> Option<Cmdlet> {
    let with_effects = |parameters, run: CmdletHandler| Cmdlet { parameters, run, has_effects: true };
    let without_effects = |parameters, run: CmdletHandler| Cmdlet { parameters, run, has_effects: false };
    let content = item_table!("value# passthru | nonewline encoding= asbytestream stream=");
    let new_item = "path# name= itemtype,type= value,target= force credential=";
    Some(match resolve_alias(name, on_windows) {
        "set-content" => with_effects(content, |shell, state, call| content::set_content(shell, state, call, false)),
        "add-content" => with_effects(content, |shell, state, call| content::set_content(shell, state, call, true)),
        "clear-content" => with_effects(item_table!("| stream="), content::clear_content),
        "out-file" => with_effects(
            "path,filepath# encoding# literalpath,lp,pspath= append force noclobber,nooverwrite width= nonewline inputobject=",
            content::out_file,
        ),
        "tee-object" => with_effects(
            "path,filepath# literalpath,lp,pspath= append encoding= variable= inputobject=",
            content::tee_object,
        ),
        "export-csv" | "export-clixml" | "start-transcript" => with_effects(
            "path# literalpath,lp,pspath= append noclobber inputobject= encoding= delimiter= depth= ...",
            content::export_to_file,
        ),
        "invoke-webrequest" | "invoke-restmethod" => without_effects("outfile= ...", content::download_file),
        "remove-item" => with_effects(item_table!("recurse | stream="), items::remove_item),
        "copy-item" => with_effects(
            item_table!("destination# container recurse passthru fromsession= tosession="),
            items::copy_item,
        ),
        "move-item" => with_effects(item_table!("destination# passthru"), items::move_item),
        "rename-item" => {
            with_effects("path# newname# literalpath,lp,pspath= force passthru credential=", items::rename_item)
        }
        "new-item" => with_effects(new_item, items::new_item),
        "mkdir" if on_windows || name == "md" => without_effects(new_item, items::new_directory),

        "get-childitem" => without_effects(
            "path# filter# literalpath,lp,pspath= include= exclude= recurse,s depth= force name | file,af directory,ad followsymlink",
            listing::get_child_item,
        ),
        "get-item" | "resolve-path" | "convert-path" => without_effects(item_table!(""), listing::get_item),
        "get-content" => without_effects(item_table!("| raw encoding="), listing::get_content),
        "test-path" => without_effects("path# literalpath,lp,pspath= pathtype,type=", listing::test_path),
        "join-path" => without_effects("path# childpath# resolve ...", listing::join_path),
        "split-path" => {
            without_effects("path# literalpath,lp,pspath= parent leaf leafbase extension", listing::split_path)
        }

        "write-output" => without_effects("inputobject= noenumerate ...", objects::write_output),
        "out-null" | "write-host" | "write-verbose" | "write-warning" | "out-host" | "start-sleep" => {
            without_effects("...", |_, _, _| Some(()))
        }
        "foreach-object" => {
            without_effects("process,parallel# begin= end= throttlelimit= membername= ...", objects::for_each_object)
        }
        "where-object" => without_effects("property,filterscript# value# ...", objects::where_object),
        "select-object" => without_effects("first= last= skip= expandproperty= unique", objects::select_object),
        "sort-object" => without_effects("descending unique ...", objects::sort_object),

        "stop-process" => with_effects("id# name,processname= inputobject= force passthru", processes::stop_process),
        "get-process" => without_effects("name,processname# id,pid= includeusername", processes::get_process),
        "get-ciminstance" => without_effects("classname,class# filter=", processes::get_cim_instance),
        "get-nettcpconnection" => without_effects("localport= state=", processes::get_tcp_connection),

        "set-location" => without_effects("path# literalpath,lp,pspath= passthru", session::set_location),
        "push-location" => without_effects("path# literalpath,lp,pspath= passthru stackname=", session::push_location),
        "pop-location" => without_effects("passthru stackname=", session::pop_location),
        "get-location" => without_effects("", session::get_location),
        "set-variable" | "new-variable" => without_effects("name# value# scope= option= ...", |shell, state, call| {
            session::define_name(shell, state, call, "")
        }),
        "set-alias" | "new-alias" => with_effects("name# value# scope= option= ...", |shell, state, call| {
            session::define_name(shell, state, call, "alias:")
        }),
        "set-item" => without_effects(item_table!("value# passthru"), session::set_environment),
        "invoke-expression" => with_effects("command#", session::invoke_expression),
        "invoke-command" | "measure-command" | "start-job" | "start-threadjob" => {
            with_effects("scriptblock,expression# argumentlist,args= nonewscope name=", session::invoke_command)
        }
        "start-process" => with_effects(
            "filepath,path,pspath# argumentlist,args# workingdirectory= redirectstandardoutput,rso= \
             redirectstandarderror,rse= redirectstandardinput,rsi= windowstyle= verb= environment= credential= ...",
            session::start_process,
        ),
        _ => return None,
    })
}

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn call_cmdlet(
        &mut self,
        state: &mut ShellState,
        cmdlet: &Cmdlet,
        arguments: Vec<EvaluatedArgument>,
        input: PipelineInput,
    ) {
        let Some(bound) = Signature::from_table(cmdlet.parameters).bind(arguments) else {
            // The tables of read-only cmdlets omit the parameters that would make their output unknown.
            state.status = if cmdlet.has_effects { Status::Failure } else { Status::Unknown };
            return self.emit(Value::Unknown);
        };
        state.status = Status::LikelySuccess;
        let get_preference = |name| state.scopes.get(name).cloned();
        let what_if = bound.get("whatif").cloned().or_else(|| get_preference("whatifpreference"));
        let on_error = bound.get("erroraction").cloned().or_else(|| get_preference("erroractionpreference"));
        if cmdlet.has_effects && what_if.is_some_and(|value| value.to_bool() == Some(true)) {
            return;
        }
        if (cmdlet.run)(self, state, &CmdletCall { bound, input }).is_none() {
            self.emit(Value::Unknown);
        }
        if state.status == Status::Failure && on_error.is_some_and(|action| fold_case(&action.to_text()) == "stop") {
            state.jump.get_or_insert(Jump::Throw);
        }
    }

    /// Records the call under `name` and, if that is an alias, under the cmdlet's own name.
    pub(super) fn record_cmdlet_call(&mut self, state: &ShellState, name: &[u8], arguments: &[EvaluatedArgument]) {
        let mut words = vec![name.to_vec()];
        arguments.iter().for_each(|argument| self.add_words(state, argument.clone(), false, &mut words));
        self.interpreter.record_command(state, &words);
        let alias = fold_case(name);
        let cmdlet_name = resolve_alias(&alias, self.process.on_windows);
        if cmdlet_name != alias {
            words[0] = cmdlet_name.into();
            self.interpreter.record_command(state, &words);
        }
    }

    /// Returns the single file that a redirection or `Out-File` writes.
    pub(super) fn expand_single_path(&self, state: &ShellState, name: &[u8]) -> Option<Text> {
        <[Text; 1]>::try_from(self.expand_wildcards(state, name, false)?).ok().map(|[name]| name)
    }
}

impl CmdletCall {
    /// Returns the value of `parameter`, or else the pipeline input.
    fn input_objects(&self, parameter: &str) -> Option<&[Value]> {
        self.bound.get(parameter).map(Value::items).or(self.input.as_deref())
    }

    /// Returns the absolute paths of the call's items. `None` represents unknown items.
    fn resolve_paths(&self, shell: &PowerShellInterpreter, state: &ShellState) -> Vec<Option<Text>> {
        let (literal, mut resolved) = (self.bound.get("literalpath"), Vec::new());
        for value in literal.map(Value::items).or(self.input_objects("path")).unwrap_or_default() {
            let is_piped_item = matches!(value, Value::Item(_)) && !self.bound.has("path");
            let names = match literal.is_some() || is_piped_item {
                true => shell.to_absolute_path(state, &value.to_text()).map(|name| vec![name]),
                false => shell.expand_wildcards(state, &value.to_text(), self.bound.is_switch_set("force")),
            };
            resolved.extend(names.map_or(vec![None], |names| names.into_iter().map(Some).collect()));
        }
        resolved
    }

    /// The known items that pass the filters.
    fn resolve_targets(&self, shell: &PowerShellInterpreter, state: &ShellState) -> Vec<Text> {
        self.resolve_paths(shell, state)
            .into_iter()
            .flatten()
            .filter(|name| self.passes_filters(name, &["include", "filter"]))
            .collect()
    }

    /// Whether `name` matches each of the `include_parameters` that is set, and does not match `-Exclude`.
    fn passes_filters(&self, name: &[u8], include_parameters: &[&str]) -> bool {
        let leaf = paths::get_file_name(name);
        let matches =
            |parameter| self.bound.texts(parameter).iter().any(|pattern| matches_wildcard(pattern, &leaf, false));
        include_parameters.iter().all(|parameter| !self.bound.has(parameter) || matches(parameter))
            && !matches("exclude")
            && self.bound.get("exclude").is_none_or(Value::is_known)
    }
}
