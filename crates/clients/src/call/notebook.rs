//! Applies a NotebookEdit to a notebook's text, so that its lines can be compared like any other file's.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct CellEdit {
    cell_id: Option<String>,
    #[serde(default)]
    new_source: String,
    edit_mode: Option<String>,
}

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    id: Option<String>,
    #[serde(borrow)]
    source: &'a RawValue,
}

impl CellEdit {
    pub fn apply(&self, text: &str) -> Option<String> {
        if self.edit_mode.as_deref() == Some("insert") {
            // A new cell changes no existing line.
            return Some(text.to_owned());
        }
        let Notebook { cells } = serde_json::from_str(text).ok()?;
        let target_id = self.cell_id.as_deref()?;
        let parse_cell_id =
            |raw: &'_ &'_ RawValue| serde_json::from_str::<Cell>(raw.get()).ok().and_then(|cell| cell.id);
        let by_id = cells.iter().find(|raw| parse_cell_id(raw).as_deref() == Some(target_id));
        let cell = by_id.or_else(|| cells.get(target_id.strip_prefix("cell-")?.parse::<usize>().ok()?))?;

        let mut edited = text.to_owned();
        if self.edit_mode.as_deref() == Some("delete") {
            edited.replace_range(get_byte_range(text, cell), "");
        } else {
            let source = get_byte_range(text, serde_json::from_str::<Cell>(cell.get()).ok()?.source);
            edited.replace_range(source.clone(), &self.format_source(&text[..source.start]));
        }
        Some(edited)
    }

    /// The new source as Jupyter saves it: one string for each line, indented one space more than its key.
    fn format_source(&self, preceding: &str) -> String {
        let key_line = preceding.lines().next_back().unwrap_or_default();
        let indent = &key_line[..key_line.len() - key_line.trim_start().len()];
        let lines: Vec<_> = self
            .new_source
            .split_inclusive('\n')
            .map(|line| format!("\n{indent} {}", serde_json::Value::from(line)))
            .collect();
        format!("[{}\n{indent}]", lines.join(","))
    }
}

/// Returns the byte range of `value` in `text`, from which it borrows.
fn get_byte_range(text: &str, value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}
