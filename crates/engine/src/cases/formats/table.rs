//! The rows of a CSV, TSV or xlsx file, under their header.

use csv::{ReaderBuilder, StringRecord};

use super::Problem;

/// A header is looked for in so many rows. What stands above it is a title.
const TITLE_ROWS: usize = 100;

const MAX_COLUMNS: usize = 1000;

/// A last row of our own, which only an unclosed quote can swallow.
const END: &str = "\0";

/// Its line or number, and its cells.
pub type Row = (usize, StringRecord);

pub struct Table {
    /// The worksheet's, in a workbook.
    pub name: Option<String>,
    pub separator: u8,
    pub line: usize,
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

/// Many programs write tabs with no quoting, so that a cell may only start with a quotation.
fn is_unquoted(text: &str) -> bool {
    let cells = text.split(['\t', '\n']).filter_map(|cell| cell.trim_end().strip_prefix('"'));
    let mut opened = cells.filter(|rest| !rest.starts_with('"'));
    text.contains('\t')
        && opened.any(|rest| rest.replace("\"\"", "").trim_end_matches('"').contains('"'))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .quoting(separator != b'\t' || !is_unquoted(text))
        .from_reader(text.as_bytes());
    let mut row = StringRecord::new();
    std::iter::from_fn(move || {
        // Text in memory with free row lengths gives no errors.
        reader.read_record(&mut row).ok().filter(|&has_more| has_more)?;
        let (line, start) =
            row.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        // A clone would be as large as the largest row so far.
        Some((
            line + text[start..].bytes().take_while(|&byte| byte == b'\n').count(),
            row.iter().collect(),
        ))
    })
}

fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|cell| cell.trim().is_empty())
}

/// Whether a row names an id or a check. `test` is too common a word to pick the header by.
fn is_header(row: &StringRecord) -> bool {
    row.len() > 1 && (names_check(row) || names(row, "id"))
}

fn names(row: &StringRecord, field: &str) -> bool {
    row.iter().any(|name| name.trim().eq_ignore_ascii_case(field))
}

fn names_check(row: &StringRecord) -> bool {
    let is_check = |name: String| name == "test_call" || super::sheet::is_assertion(&name);
    row.iter().any(|name| is_check(name.trim().to_lowercase()))
}

impl Table {
    /// The header settles the separator. Where no row looks like one, it is the first.
    pub fn of_text(text: &str) -> Result<Self, Problem> {
        let under = |separator| {
            let mut first =
                rows(text, separator).take(TITLE_ROWS).filter(|(_, row)| !is_blank(row)).peekable();
            let width = first.peek().map_or(0, |(_, row)| row.len());
            (
                first.find(|(_, row)| is_header(row)).map_or(usize::MAX, |(line, _)| line),
                std::cmp::Reverse(width),
            )
        };
        let separator =
            b",;\t|".iter().copied().min_by_key(|&separator| under(separator)).unwrap_or(b',');
        let mut all: Vec<_> = rows(&format!("{text}\n{END}"), separator).collect();
        if let Some((line, _)) = all.pop().filter(|(_, last)| last.len() > 1 || &last[0] != END) {
            return Err((line, "a quote in this row is never closed. Close it.".into()));
        }
        Self::new(None, separator, all)
    }

    pub(super) fn new(
        name: Option<String>,
        separator: u8,
        mut rows: Vec<Row>,
    ) -> Result<Self, Problem> {
        rows.retain(|(_, row)| !is_blank(row));
        let at = rows.iter().take(TITLE_ROWS).position(|(_, row)| is_header(row)).unwrap_or(0);
        // `id` may be a value, as it is for Indonesian. A title is narrower than its table.
        let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        let is_value = |row| {
            !names_check(row) && !self::names(row, "test") && filled(&rows[0].1) >= filled(row)
        };
        let at = if at > 0 && is_value(&rows[at].1) { 0 } else { at };
        let (line, header) =
            rows.drain(..rows.len().min(at + 1)).next_back().unwrap_or((1, StringRecord::new()));
        let last_named = header.iter().rev().position(|name| !name.trim().is_empty());
        let width = last_named.map_or(0, |blanks| header.len() - blanks);
        if width > MAX_COLUMNS {
            return Err((
                line,
                format!("the header has over {MAX_COLUMNS} columns. Are its line ends missing?"),
            ));
        }
        let names: Vec<_> = header.iter().take(width).map(|name| name.trim().to_owned()).collect();
        rows.retain(|(_, row)| {
            row.len() < width
                || !row
                    .iter()
                    .zip(&names)
                    .all(|(cell, name)| cell.trim().eq_ignore_ascii_case(name))
        });
        // Spaces follow the header's separators, so they are layout in the rows too.
        if header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' ')) {
            for (line, row) in &mut rows {
                if row
                    .iter()
                    .any(|cell| cell.starts_with(' ') && cell.trim_start().starts_with('"'))
                {
                    return Err((
                        *line,
                        "a space before a quote hides it. Remove the spaces after separators."
                            .into(),
                    ));
                }
                *row = row.iter().map(|cell| cell.trim_matches(' ')).collect();
            }
        }
        Ok(Self { name, separator, line, names, rows })
    }

    pub fn has_header(&self) -> bool {
        let row = self.names.iter().collect();
        is_header(&row) || names(&row, "test")
    }

    /// Each named cell of a row, blank where the row is short.
    pub fn cells<'a>(&'a self, row: &'a StringRecord) -> Result<Vec<(&'a str, &'a str)>, String> {
        let mut cells = Vec::new();
        for column in 0..row.len().max(self.names.len()) {
            match (
                self.names.get(column).map_or("", String::as_str),
                row.get(column).unwrap_or_default(),
            ) {
                // A data frame writes its index in an unnamed first column.
                ("", cell) if cell.trim().is_empty() || column == 0 => {}
                ("", _) => {
                    let fix = "Name it, or put quotes around a cell that holds the separator.";
                    return Err(format!("column {} has no name. {fix}", column + 1));
                }
                named => cells.push(named),
            }
        }
        Ok(cells)
    }
}
