//! Static methods of .NET: `[IO.File]`, `[IO.Directory]`, `[IO.Path]` and a few more.

use gatepost_core::paths::{from_bytes, to_bytes};

use super::value::Value;
use super::{PowerShellInterpreter, paths};
use crate::file_system::{Node, SymlinkMode};
use crate::programs::copy::{self, CopyOptions};
use crate::run::{ShellState, resolve_logical_path};
use crate::text::{self, Text};
use crate::{Content, WriteMode};

pub fn may_have_effects(method: &str) -> bool {
    ["writeall", "append", "create", "openwrite", "delete", "move", "copy", "invoke", "kill"]
        .iter()
        .any(|verb| method.starts_with(verb))
}

/// Whether `.Name{ }` is a call.
pub fn takes_block(method: &str) -> bool {
    matches!(method, "foreach" | "where")
}

impl PowerShellInterpreter<'_, '_> {
    pub(super) fn call_static_method(
        &mut self,
        state: &mut ShellState,
        class: &str,
        name: &str,
        arguments: &[Value],
    ) -> Value {
        let texts: Vec<Text> = arguments.iter().map(Value::to_text).collect();
        match (class.trim_start_matches("io."), name, texts.as_slice()) {
            ("file" | "directory", _, [_, ..]) => {
                self.call_file_method(state, name, arguments).unwrap_or(Value::Unknown)
            }
            ("streamwriter", "new", [_, ..]) => {
                self.call_file_method(state, "openwrite", arguments).unwrap_or(Value::Unknown)
            }
            ("path", "combine", _) => Value::Text(texts.iter().fold(Text::new(), |whole, part| {
                if from_bytes(part).has_root() { part.clone() } else { paths::join(&whole, part) }
            })),
            ("path", "getfilename", [path]) => Value::Text(paths::get_file_name(path)),
            ("path", "getdirectoryname", [path]) => Value::Text(paths::get_parent(path)),
            ("path", "getfilenamewithoutextension", [path]) => Value::Text(paths::split_extension(path).0),
            ("path", "getextension", [path]) => Value::Text(paths::split_extension(path).1),
            ("path", "getfullpath", [path]) => self.to_dotnet_absolute_path(path).map_or(Value::Unknown, Value::Text),
            ("scriptblock", "create", [code]) if text::parse_download_index(code).is_some() => arguments[0].clone(),
            ("string", "isnullorempty", [text]) => Value::from_bool(text::as_known(text).map(<[u8]>::is_empty)),
            ("environment", "setenvironmentvariable", [name, _, target @ ..]) => {
                if target.iter().all(|target| target.eq_ignore_ascii_case(b"process")) {
                    self.set_variable(state, &format!("env:{}", text::to_parser_source(name)), arguments[1].clone());
                }
                Value::Null
            }
            _ => Value::Unknown,
        }
    }

    /// .NET resolves paths against the process's working directory, which `Set-Location` does not change.
    fn to_dotnet_absolute_path(&self, name: &[u8]) -> Option<Text> {
        if self.process.on_windows {
            return paths::to_absolute_path(self.process.initial_directory.as_deref(), name);
        }
        // Unlike a cmdlet, .NET treats a backslash as part of a file name.
        Some(to_bytes(&resolve_logical_path(self.process.initial_directory.as_deref(), name)?).to_vec())
    }

    fn call_file_method(&mut self, state: &ShellState, name: &str, arguments: &[Value]) -> Option<Value> {
        let full_name = |index: usize| self.to_dotnet_absolute_path(&arguments.get(index)?.to_text());
        let (first, second) = (full_name(0)?, full_name(1));
        let locate = |name: &[u8], symlink_mode| self.interpreter.resolve_name(state, name, symlink_mode);
        let (path, link) = (locate(&first, SymlinkMode::Follow)?, locate(&first, SymlinkMode::NoFollow)?);
        let is_set = |index: usize| arguments.get(index).is_some_and(|flag| flag.to_bool() != Some(false));
        let write_mode = match name {
            "writealltext" | "writealllines" | "writeallbytes" | "appendalltext" | "appendalllines" => {
                let content = match arguments {
                    [_, text] if name.ends_with("text") => Content::Literal(text.to_text()),
                    [_, lines] if name.ends_with("lines") => Content::Literal(self.format_output(lines.items())),
                    _ => Content::Unknown,
                };
                if name.starts_with("write") { WriteMode::Replace(content) } else { WriteMode::Append(content) }
            }
            "create" | "createtext" => WriteMode::Replace(Content::Unknown),
            "appendtext" => WriteMode::Append(Content::Unknown),
            "openwrite" => WriteMode::Edit,
            "readalltext" => return Some(Value::Text(self.read_file_text(&path))),
            "readalllines" => return Some(Value::from_lines(&self.read_file_text(&path))),
            _ => {
                let node = self.interpreter.file_system.get_node(&link);
                let target = second.and_then(|second| locate(&second, SymlinkMode::NoFollow));
                let can_write_target =
                    is_set(2) || !target.as_ref().is_some_and(|target| self.interpreter.file_system.exists(target));
                match (name, node) {
                    ("createdirectory", _) => self.interpreter.file_system.plan_directory(&path),
                    ("delete", Node::Directory(_))
                        if !is_set(1) && !self.interpreter.file_system.list_directory(&link).is_empty() => {}
                    ("delete", _) => self.interpreter.report_removal(&link, is_set(1)),
                    ("move", _) if can_write_target => copy::report_move(self.interpreter, Some(link), target, false),
                    ("copy", Node::File(_) | Node::Symlink(_) | Node::Missing) if can_write_target => {
                        CopyOptions::FOLLOWING_SYMLINKS.report_copy(self.interpreter, Some(path), target?);
                    }
                    _ => {}
                }
                return None;
            }
        };
        self.interpreter.report_write_by_name(state, &first, SymlinkMode::Follow, write_mode);
        None
    }
}
