//! The Markdown tables in which a specification keeps its decisions and questions.

use crate::line_context::is_listed;

/// The trimmed cells of a row, each with its offset in the line.
pub(super) fn split_cells(line: &str) -> Vec<(usize, &str)> {
    let row = line.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    let mut start = line.trim_end().len() - row.len();
    let mut cells = Vec::new();
    let ends = line.match_indices('|').map(|(offset, _)| offset).filter(|&offset| !line[..offset].ends_with('\\'));
    for end in ends.chain((!row.ends_with('|')).then_some(line.len())) {
        if let Some(cell) = line.get(start..end) {
            cells.push((end - cell.trim_start().len(), cell.trim()));
            start = end + 1;
        }
    }
    cells
}

/// The row of dashes under a header.
pub(super) fn is_delimiter_row(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.bytes().all(|b| b"|-: \t\r\n".contains(&b))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Id,
    Question,
    Decision,
    Rationale,
    Owner,
    Status,
}

impl Column {
    fn from_header(header: &str) -> Option<Self> {
        let name = header.trim_matches(['*', '_', '`', ' ']);
        let name =
            name.rsplit_once(' ').filter(|(first, _)| is_listed(first, "open oq")).map_or(name, |(_, last)| last);
        [
            ("id # oq", Self::Id),
            ("question questions", Self::Question),
            ("decision decisions", Self::Decision),
            ("rationale", Self::Rationale),
            ("owner", Self::Owner),
            ("status", Self::Status),
        ]
        .into_iter()
        .find_map(|(names, column)| is_listed(name, names).then_some(column))
    }

    fn title(self) -> &'static str {
        match self {
            Self::Id => "ID",
            Self::Question => "Question",
            Self::Decision => "Decision",
            Self::Rationale => "Rationale",
            Self::Owner => "Owner",
            Self::Status => "Status",
        }
    }
}

/// The indices of the recognised columns in a table of decisions or questions.
pub(super) struct DecisionTable {
    columns: Vec<(Column, usize)>,
}

impl DecisionTable {
    /// Returns `None` for any other table. `heading` is the heading of the enclosing section.
    pub fn from_header(header: &str, heading: &str) -> Option<Self> {
        let mut table = Self { columns: Vec::new() };
        for (index, (_, cell)) in split_cells(header).into_iter().enumerate() {
            if let Some(column) = Column::from_header(cell).filter(|&column| table.find_column_index(column).is_none())
            {
                table.columns.push((column, index));
            }
        }
        let has = |column| table.find_column_index(column).is_some();
        let has_decision_heading =
            || heading.split(|c: char| !c.is_alphabetic()).any(|word| is_listed(word, "decision decisions questions"));
        (has(Column::Question) || has(Column::Decision) || (has(Column::Status) && has_decision_heading()))
            .then_some(table)
    }

    fn find_column_index(&self, target: Column) -> Option<usize> {
        self.columns.iter().find(|(column, _)| *column == target).map(|&(_, index)| index)
    }

    pub fn status_index(&self) -> Option<usize> {
        self.find_column_index(Column::Status)
    }

    /// Returns the titles of the required cells that are empty or absent in `row`.
    pub fn find_missing_cells(&self, row: &[(usize, &str)]) -> Vec<&'static str> {
        let cell = |index: usize| row.get(index).map_or("", |&(_, cell)| cell);
        let status = self.status_index().map_or("", cell);
        let is_open =
            status.split(|c: char| !c.is_alphabetic()).any(|word| is_listed(word, "open oq pending proposed deferred"));
        let asks_question = self.find_column_index(Column::Question).is_some();
        let is_required = |column| match column {
            Column::Decision => !(asks_question && (is_open || status.is_empty())),
            Column::Rationale => !is_open,
            _ => true,
        };
        self.columns
            .iter()
            .filter(|&&(column, index)| is_required(column) && cell(index).is_empty())
            .map(|(column, _)| column.title())
            .collect()
    }
}
