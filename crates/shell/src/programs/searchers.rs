//! The options of `grep`, `git grep` and `rg`.

use super::readers::Reader;
use crate::options::Options;
use crate::read::{DirectorySearch, IgnoredFiles, LineSearch, OutputFilter, RegexSyntax};
use crate::text::{self, Text, to_known_string};

macro_rules! search_table {
    ($own:literal) => {
        concat!(
            "e,regexp= f,file= i,ignore-case w,word-regexp x,line-regexp v,invert-match o,only-matching c,count \
             l,files-with-matches q,quiet m,max-count= A,after-context= B,before-context= C,context= F,fixed-strings \
             n,line-number H,with-filename ",
            $own
        )
    };
}

/// With these, neither a line nor a bare name is printed.
const SILENCING_OPTIONS: [&str; 6] = ["count", "count-matches", "files-without-match", "quiet", "silent", "type-list"];

pub(super) fn parse_grep(args: &[Text], default_syntax: RegexSyntax) -> Option<Reader<'_>> {
    let table = search_table!(
        "L,files-without-match silent E,extended-regexp G,basic-regexp P,perl-regexp r,recursive \
         R,dereference-recursive h,no-filename include= exclude= exclude-dir= d,directories= D,devices= color?"
    );
    let options = Options::parse(table, args);
    let search = options.has_any(&["recursive", "dereference-recursive"]).then(|| DirectorySearch {
        include_globs: list_values(&options, "include").collect(),
        exclude_globs: list_values(&options, "exclude").chain(list_values(&options, "exclude-dir")).collect(),
        ..DirectorySearch::default()
    });
    build_reader(&options, select_syntax(&options, default_syntax), search)
}

/// Returns `None` for a search of tracked files only.
pub(crate) fn parse_git_grep(args: &[Text]) -> Option<Reader<'_>> {
    let table = search_table!(
        "L,files-without-match E,extended-regexp G,basic-regexp P,perl-regexp h,no-filename no-index untracked \
         exclude-standard name-only max-depth= threads= color?"
    );
    let options = Options::parse(table, args);
    let reads_ignored = match options.last_of(&["no-index", "untracked"])? {
        "no-index" => !options.has("exclude-standard"),
        _ => options.is_negated("exclude-standard"),
    };
    let mut reader = build_reader(&options, select_syntax(&options, RegexSyntax::Basic), None)?;
    let mut search = DirectorySearch {
        ignored_files: if reads_ignored { IgnoredFiles::Searched } else { IgnoredFiles::Skipped },
        ..DirectorySearch::default()
    };
    reader.operands.retain(|pathspec| {
        match [":!", ":^", ":(exclude)"].iter().find_map(|magic| pathspec.strip_prefix(magic.as_bytes())) {
            Some(excluded) => search.exclude_globs.push(text::to_starred_string(excluded)),
            None if pathspec.contains(&b'*') => search.include_globs.push(text::to_starred_string(pathspec)),
            None => return true,
        }
        false
    });
    if let Some(OutputFilter::Search(line_search)) = &mut reader.filter {
        line_search.prints_file_name = !options.has("no-filename");
    }
    Some(Reader { search: Some(search), ..reader })
}

fn select_syntax(options: &Options, default_syntax: RegexSyntax) -> RegexSyntax {
    match options.last_of(&["extended-regexp", "basic-regexp", "perl-regexp"]) {
        Some("extended-regexp") => RegexSyntax::Extended,
        Some("perl-regexp") => RegexSyntax::Perl,
        _ => default_syntax,
    }
}

pub(super) fn parse_ripgrep(args: &[Text]) -> Option<Reader<'_>> {
    let table = search_table!(
        "files-without-match count-matches files type-list S,smart-case I,no-filename g,glob= iglob= t,type= \
         T,type-not= u,unrestricted .,hidden no-ignore no-ignore-vcs r,replace= d,max-depth= M,max-columns= j,threads= \
         E,encoding= color= sort= sortr= max-filesize= ignore-file= type-add= pre= engine="
    );
    let options = Options::parse(table, args);
    let reads_ignored = options.has_any(&["unrestricted", "no-ignore", "no-ignore-vcs"]);
    let mut search = DirectorySearch {
        ignored_files: if reads_ignored { IgnoredFiles::Searched } else { IgnoredFiles::Skipped },
        skips_hidden: !options.has("hidden") && options.count("unrestricted") < 2,
        ..DirectorySearch::default()
    }
    .with_ripgrep_globs(list_values(&options, "glob").chain(list_values(&options, "iglob")));
    // Most types are named after their extension.
    search.include_globs.extend(list_values(&options, "type").map(|name| format!("*.{name}")));
    build_reader(&options, RegexSyntax::Perl, Some(search))
}

fn list_values(options: &Options, name: &str) -> impl Iterator<Item = String> {
    options.values(name).map(text::to_starred_string)
}

fn build_reader<'a>(options: &Options<'a>, syntax: RegexSyntax, search: Option<DirectorySearch>) -> Option<Reader<'a>> {
    if options.has_any(&SILENCING_OPTIONS) || options.asks_for_help {
        return None;
    }
    if options.has("files") {
        return Some(Reader { operands: options.operands.clone(), filter: None, search, prints_names: true });
    }
    let prints_names = options.has_any(&["files-with-matches", "name-only"]);
    let (pattern_operand, operands) =
        options.operands.split_at_checked(usize::from(!options.has_any(&["regexp", "file"])))?;
    let patterns: Option<Vec<_>> =
        options.values("regexp").chain(pattern_operand.iter().copied()).map(to_known_string).collect();
    let get_count = |name| options.value(name).and_then(text::parse_number);
    let is_recursive = options.has_any(&["recursive", "dereference-recursive"]);
    let prints_file_name = operands.len() > 1 || is_recursive || (search.is_some() && operands.is_empty());
    let filter =
        patterns.filter(|_| !options.has_any(&["file", "replace"])).map_or(OutputFilter::Unknown, |patterns| {
            let to_filter = if prints_names { OutputFilter::IfMatches } else { OutputFilter::Search };
            to_filter(LineSearch {
                syntax: if options.has("fixed-strings") { RegexSyntax::Literal } else { syntax },
                ignores_case: options.has("ignore-case")
                    || (options.has("smart-case") && !patterns.iter().any(|it| it.contains(char::is_uppercase))),
                patterns,
                matches_whole_words: options.has("word-regexp"),
                matches_whole_lines: options.has("line-regexp"),
                is_inverted: options.has("invert-match"),
                prints_only_matches: options.has("only-matching"),
                prints_file_name: (prints_file_name || options.has("with-filename")) && !options.has("no-filename"),
                prints_line_number: options.has("line-number"),
                lines_before: get_count("before-context").or(get_count("context")).unwrap_or(0),
                lines_after: get_count("after-context").or(get_count("context")).unwrap_or(0),
                max_count: get_count("max-count"),
            })
        });
    Some(Reader { operands: operands.to_vec(), filter: Some(filter), search, prints_names })
}
