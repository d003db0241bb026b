//! Lays out rows in columns that fit a width.

use crate::{Line, Style};

const GAP: usize = 2;

pub struct Column {
    pub title: &'static str,
    /// The column is not narrowed below this width or that of its title.
    pub min_width: usize,
}

/// The lines of one cell. A column whose cells are all empty is omitted.
pub type Cell = Vec<Line>;

pub struct Table {
    pub header: Line,
    /// The lines of each row.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    /// Narrows the column that most exceeds its minimum until the table fits `width`.
    pub fn new<const N: usize>(columns: &[Column; N], rows: &[[Cell; N]], width: usize) -> Self {
        let measure_column = |index: usize| {
            let content_width = rows.iter().flat_map(|row| &row[index]).map(Line::width).max()?;
            Some((index, content_width.max(columns[index].title.len())))
        };
        let mut widths: Vec<_> = (0..N).filter_map(measure_column).collect();
        let get_excess = |(index, width): (usize, usize)| {
            width.saturating_sub(columns[index].min_width.max(columns[index].title.len()))
        };
        while widths.iter().map(|(_, width)| width + GAP).sum::<usize>() > width + GAP
            && let Some(widest) = widths.iter_mut().max_by_key(|it| get_excess(**it)).filter(|it| get_excess(**it) > 0)
        {
            widest.1 -= 1;
        }
        let join_cells = |cells: Vec<Line>| {
            let padded = cells.into_iter().zip(&widths).map(|(cell, (_, width))| cell.pad(width + GAP));
            padded.fold(Line::default(), Line::with_line).trim_end().truncate(width)
        };
        let render_row = |row: &[Cell; N]| {
            let cells: Vec<_> = widths.iter().map(|&(index, width)| fit_cell(&row[index], width)).collect();
            (0..cells.iter().map(Vec::len).max().unwrap_or(0))
                .map(|index| {
                    join_cells(cells.iter().map(|cell| cell.get(index).cloned().unwrap_or_default()).collect())
                })
                .collect()
        };
        let titles = widths.iter().map(|&(index, _)| Line::new(Style::Dim, columns[index].title));
        Self { header: join_cells(titles.collect()), rows: rows.iter().map(render_row).collect() }
    }

    pub fn into_lines(self) -> Vec<Line> {
        [self.header].into_iter().chain(self.rows.into_iter().flatten()).collect()
    }
}

fn fit_cell(cell: &Cell, width: usize) -> Cell {
    if cell.is_empty() {
        return vec![Line::new(Style::Dim, "-")];
    }
    cell.iter().map(|line| line.clone().truncate(width)).collect()
}
