//! The reads that a cmdlet prints: of the files that it names, or of its pipeline input.

use super::{CmdletCall, resolve_alias};
use crate::powershell::binding::{BoundArguments, EvaluatedArgument, Signature};
use crate::powershell::value::Value;
use crate::powershell::{PowerShellInterpreter, paths};
use crate::read::{DirectorySearch, FileReads, LineSearch, OutputFilter, RegexSyntax};
use crate::run::ShellState;
use crate::text::{self, to_known_string};

const GET_CHILD_ITEM: &str = "path,literalpath# filter# include= exclude= recurse,s depth= force | file,af";
const GET_CONTENT: &str = "path# literalpath,lp,pspath= totalcount,first,head= tail,last= filter= include= exclude= \
                           force readcount= | raw wait encoding= delimiter=";
const IMPORT_CSV: &str = "path# delimiter# literalpath,lp,pspath= header= encoding= useculture";
const SELECT_STRING: &str = "pattern# path# literalpath,lp,pspath= simplematch casesensitive quiet notmatch list \
                             allmatches raw noemphasis context= include= exclude= encoding=";

impl PowerShellInterpreter<'_, '_> {
    /// Adds the files that the command `name` prints or lists to the output, if it is a cmdlet. `name` is in lower case.
    pub(in crate::powershell) fn record_cmdlet_reads(
        &mut self,
        state: &ShellState,
        name: &str,
        arguments: &[EvaluatedArgument],
    ) {
        let name = resolve_alias(name, self.process.on_windows);
        if name == "get-childitem" {
            let listed = self.list_child_items(state, arguments);
            self.interpreter.output.listed_files.extend(listed.into_iter().flatten());
        } else {
            let reads = self.list_printed_reads(state, name, arguments);
            self.interpreter.output.reads.extend(reads.into_iter().flatten());
        }
    }

    /// Reads no directory.
    fn list_child_items(&self, state: &ShellState, arguments: &[EvaluatedArgument]) -> Option<FileReads> {
        let bound = Signature::from_table(GET_CHILD_ITEM).bind(arguments.to_vec())?;
        let list_globs = |name| bound.texts(name).into_iter().map(|glob| text::to_starred_string(&glob));
        let mut search = DirectorySearch {
            skips_hidden: !self.process.on_windows && !bound.is_switch_set("force"),
            include_globs: list_globs("filter").chain(list_globs("include")).collect(),
            exclude_globs: list_globs("exclude").chain((!bound.has("recurse")).then(|| "*/*".to_owned())).collect(),
            ..DirectorySearch::default()
        };
        let mut root = bound.text("path").unwrap_or_else(|| b".".to_vec());
        if paths::has_wildcards(&root) {
            search.include_globs.push(text::to_starred_string(&paths::get_file_name(&root)));
            root = paths::get_parent(&self.to_absolute_path(state, &root)?);
        }
        Some(self.interpreter.resolve_reads(state, &self.to_absolute_path(state, &root)?, Some(&search)))
    }

    fn list_printed_reads(&self, state: &ShellState, name: &str, arguments: &[EvaluatedArgument]) -> Option<FileReads> {
        let bind = |table| Signature::from_table(table).bind(arguments.to_vec());
        let resolve_files = |bound: BoundArguments| -> FileReads {
            if !bound.has("path") && !bound.has("literalpath") {
                return self.process.input_files.listed_files.clone();
            }
            let names = CmdletCall { bound, input: None }.resolve_targets(self, state);
            names.iter().flat_map(|name| self.interpreter.resolve_reads(state, name, None)).collect()
        };
        let piped = || self.process.input_files.reads.clone();
        let (filters, reads) = match name {
            "get-content" => {
                let bound = bind(GET_CONTENT)?;
                (build_range_filters(&bound, "totalcount", "tail"), resolve_files(bound))
            }
            "import-csv" | "ipcsv" => (Vec::new(), resolve_files(bind(IMPORT_CSV)?)),
            "select-string" | "sls" => {
                let bound = bind(SELECT_STRING).filter(|bound| !bound.is_switch_set("quiet"))?;
                (vec![build_search_filter(&bound)], resolve_files(bound).into_iter().chain(piped()).collect())
            }
            "select-object" => (build_range_filters(&bind("first= last= skip= unique")?, "first", "last"), piped()),
            "sort-object" | "out-string" | "out-host" | "write-output" | "write-host" | "tee-object"
            | "format-list" | "format-table" | "convertfrom-json" => (Vec::new(), piped()),
            "foreach-object" | "where-object" => (vec![OutputFilter::Unknown], piped()),
            _ => return None,
        };
        Some(self.interpreter.apply_filter(reads, &filters))
    }
}

fn get_count(value: &Value) -> Option<usize> {
    usize::try_from(value.to_number()?).ok()
}

fn build_range_filters(bound: &BoundArguments, first_parameter: &str, last_parameter: &str) -> Vec<OutputFilter> {
    let [skipped_count, first_count, last_count] =
        ["skip", first_parameter, last_parameter].map(|name| bound.get(name).and_then(get_count));
    let range = skipped_count.or(first_count).map(|_| OutputFilter::Lines {
        skipped_count: skipped_count.unwrap_or(0),
        max_count: first_count.unwrap_or(usize::MAX),
    });
    range.into_iter().chain(last_count.map(OutputFilter::LastLines)).collect()
}

fn build_search_filter(bound: &BoundArguments) -> OutputFilter {
    let Some(patterns) = bound.texts("pattern").iter().map(|pattern| to_known_string(pattern)).collect() else {
        return OutputFilter::Unknown;
    };
    let context = bound.get("context").map(Value::items).unwrap_or_default();
    OutputFilter::Search(LineSearch {
        patterns,
        syntax: if bound.is_switch_set("simplematch") { RegexSyntax::Literal } else { RegexSyntax::Perl },
        ignores_case: !bound.is_switch_set("casesensitive"),
        is_inverted: bound.is_switch_set("notmatch"),
        lines_before: context.first().and_then(get_count).unwrap_or(0),
        lines_after: context.last().and_then(get_count).unwrap_or(0),
        max_count: bound.is_switch_set("list").then_some(1),
        ..LineSearch::default()
    })
}
