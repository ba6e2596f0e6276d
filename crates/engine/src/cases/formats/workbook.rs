//! The tables of an xlsx file.

use std::io::Cursor;

use calamine::{DataRef, Dimensions, Reader, SheetVisible, Xlsx};
use csv::StringRecord;

use super::Problem;
use super::table::{Row, Table};

/// A workbook is compressed, so its size says little.
const MAX_BYTES: usize = (crate::files::MAX_CASES_MIB as usize) << 20;

/// Counts `more` bytes of cells, which are on `line`.
fn count(size: &mut usize, more: usize, line: usize) -> Result<(), Problem> {
    *size += more;
    let problem =
        || format!("the cells are over the limit of {} MiB. Split the workbook.", MAX_BYTES >> 20);
    if *size > MAX_BYTES { Err((line, problem())) } else { Ok(()) }
}

impl Table {
    /// One for each worksheet that is shown and has cells.
    pub fn of_workbook(bytes: Vec<u8>) -> Result<Vec<Self>, Problem> {
        let unreadable =
            |error| (1, format!("this is not an xlsx workbook ({error}). Save it as one."));
        let mut book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
        let shown =
            book.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        let (mut tables, mut size) = (Vec::new(), 0);
        for name in shown.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
            let (mut cells, mut all) =
                (book.worksheet_cells_reader(&name).map_err(unreadable)?, Vec::<Row>::new());
            let mut filled = std::collections::HashSet::new();
            while let Some(cell) = cells.next_cell().map_err(unreadable)? {
                let (line, column) =
                    (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
                let text = text_of(cell.get_value()).map_err(|problem| (line, problem))?;
                if *cell.get_value() != DataRef::Empty {
                    filled.insert(cell.get_position());
                }
                if text.is_empty() {
                    continue;
                }
                if all.last().is_none_or(|(last, _)| *last != line) {
                    all.push((line, StringRecord::new()));
                }
                let row = &mut all.last_mut().expect("it was just pushed").1;
                count(&mut size, text.len() + 8 * (column + 1).saturating_sub(row.len()), line)?;
                (row.len()..column).for_each(|_| row.push_field(""));
                row.push_field(&text);
            }
            drop(cells);
            let mut formulas = book.worksheet_cells_reader(&name).map_err(unreadable)?;
            while let Some(cell) = formulas.next_formula().map_err(unreadable)? {
                if !cell.get_value().is_empty() && !filled.contains(&cell.get_position()) {
                    let problem = "a formula has no saved value. Open the workbook in a spreadsheet, and save it.";
                    return Err((cell.get_position().0 as usize + 1, problem.into()));
                }
            }
            drop(formulas);
            for area in book.merge_cells_by_sheet_name(&name).map_err(unreadable)? {
                fill_down(&mut all, area, &mut size)?;
            }
            tables.extend((!all.is_empty()).then(|| Self::new(Some(name), b',', all)).transpose()?);
        }
        Ok(tables)
    }
}

/// A cell that is merged over several rows holds for each, though only the first has its value.
fn fill_down(rows: &mut [Row], area: Dimensions, size: &mut usize) -> Result<(), Problem> {
    let [first, end] = [area.start.0, area.end.0.saturating_add(1)]
        .map(|row| rows.partition_point(|(line, _)| *line <= row as usize));
    let (Some([(line, top), below @ ..]), column) =
        (rows.get_mut(first..end), area.start.1 as usize)
    else {
        return Ok(());
    };
    let Some(text) = top.get(column).filter(|_| *line == area.start.0 as usize + 1) else {
        return Ok(());
    };
    for (line, row) in below {
        count(size, text.len() + 8 * column, *line)?;
        let cell = |n| if n == column { text } else { row.get(n).unwrap_or_default() };
        *row = (0..row.len().max(column + 1)).map(cell).collect();
    }
    Ok(())
}

fn text_of(cell: &DataRef) -> Result<String, String> {
    Ok(match cell {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => text.replace("\r\n", "\n"),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace("\r\n", "\n")
        }
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet shows 15 digits.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(date) => match date.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        DataRef::Error(error) => {
            return Err(format!("a cell holds the error {error}. Correct it."));
        }
    })
}
