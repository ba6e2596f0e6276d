//! Which cases nobody has looked at lately.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;
use pcr_core::case::Case;

use crate::git::Repo;
use crate::{Error, Result};

const DAY: i64 = 86_400;
const STALE_DAYS: i64 = 30;

#[rustfmt::skip]
const DATE_FORMATS: [&str; 12] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d %B %Y",
    "%b %d %Y", "%B %d %Y",
];

/// Advice for each case that is stale.
pub fn find(suite: &Path, project: &Path, cases: &[Case]) -> Result<Vec<Option<String>>> {
    let (repo, now) = (Repo::around(project), Timestamp::now().as_second());
    // When each line of the suite was last edited.
    let blame = repo
        .as_ref()
        .and_then(|repo| repo.on_paths(&["blame", "--line-porcelain"], &[suite.into()]).ok())
        .unwrap_or_default();
    let edited: Vec<i64> =
        blame.lines().filter_map(|line| line.strip_prefix("author-time ")?.parse().ok()).collect();
    let line = |case: &Case| {
        case.place.rsplit(':').next().and_then(|line| line.parse::<usize>().ok()).unwrap_or(1)
    };

    let mut last_changed = std::collections::HashMap::new();
    let advice = |(n, case): (usize, &Case)| {
        let end = cases.get(n + 1).map_or(edited.len(), |next| (line(next) - 1).max(line(case)));
        // Its last lines change whenever a case is added after it.
        let own = edited.get(line(case) - 1..end).map(|own| {
            &own[..own
                .len()
                .saturating_sub(if n + 1 == cases.len() { 2 } else { 1 })
                .max(own.len().min(1))]
        });
        let Some(seen) = reviewed(case)?.or(own.and_then(|own| own.iter().max().copied())) else {
            return Ok(None);
        };
        if let Some(origin) =
            case.text("origin").map(|origin| origin.split([':', '#']).next().unwrap_or(origin))
        {
            let path = [project.join(origin)];
            let changed = *last_changed.entry(path.clone()).or_insert_with(|| {
                repo.as_ref()?
                    .on_paths(&["log", "-1", "--format=%at"], &path)
                    .ok()?
                    .trim()
                    .parse::<i64>()
                    .ok()
            });
            if !path[0].exists() || changed.is_some_and(|changed| changed > seen) {
                return Ok(Some(format!(
                    "its origin, {origin}, has changed or gone since it was reviewed; look again, and set `reviewed`"
                )));
            }
        }
        let days = (now - seen + DAY - 1) / DAY;
        Ok((days > STALE_DAYS).then(|| {
            format!("it was last reviewed {days} days ago; look again, and set `reviewed`")
        }))
    };
    cases.iter().enumerate().map(advice).collect()
}

/// The end of the day in `reviewed`.
fn reviewed(case: &Case) -> Result<Option<i64>> {
    let Some(text) = case.text("reviewed").map(str::trim).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let plain = text.replace(',', "");
    let spelt = DATE_FORMATS
        .iter()
        .filter_map(|format| Date::strptime(format, &plain).ok())
        .filter(|date| date.year() > 1900);
    let mut dates: Vec<_> = spelt.chain(text.get(..10).and_then(|day| day.parse().ok())).collect();
    dates.dedup();
    let problem = match dates[..] {
        [date] => {
            return Ok(Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() + DAY - 1));
        }
        [] => "is not a date",
        _ => "could have the day or the month first",
    };
    Err(Error::at(
        &case.place,
        format!(
            "case `{}`: `reviewed` is `{text}`, which {problem}. Write it like 2027-01-31.",
            case.id
        ),
    ))
}
