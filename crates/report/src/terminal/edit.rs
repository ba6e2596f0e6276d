//! An edit, instruction by instruction, with the changed words marked.

use anstyle::Style;
use pcr_core::edit::{Action, Excerpt, Kind, Rating, Risk};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub fn risk_style(risk: Risk) -> Style {
    match risk {
        Risk::None | Risk::Low => GREEN.bold(),
        Risk::Medium => YELLOW.bold(),
        Risk::High | Risk::Critical => RED.bold(),
    }
}

/// The name, the risk and the reasons for it.
pub fn summary(page: &mut Page, name: &str, rating: &Rating) {
    if rating.kind == Kind::None {
        return page.line(&[
            (BOLD, name),
            (PLAIN, ": the text is the same, "),
            (GREEN.bold(), "no risk"),
        ]);
    }
    let risk = format!("{} risk", rating.risk);
    page.line(&[
        (BOLD, name),
        (PLAIN, ": "),
        (risk_style(rating.risk), &risk),
        (PLAIN, &format!(" ({}): {}", rating.kind, rating.reasons.join("; "))),
    ]);
}

pub fn render(page: &mut Page, name: &str, rating: &Rating) {
    summary(page, name, rating);
    for edit in &rating.edits {
        page.blank();
        let lines: Vec<_> =
            edit.before.iter().chain(&edit.after).map(|excerpt| excerpt.line.to_string()).collect();
        let place = if edit.action == Action::Moved {
            lines.join(" → ")
        } else {
            lines[lines.len() - 1].clone()
        };
        page.line(&[
            (BOLD, &format!("  {}", edit.action)),
            (DIM, &format!(" at line {place}, {}: {}", edit.kind.risk(), edit.reason)),
        ]);
        if let (Action::Moved, Some(moved)) = (edit.action, &edit.after) {
            excerpt(page, moved, "~ ", YELLOW);
            continue;
        }
        edit.before.iter().for_each(|before| excerpt(page, before, "- ", RED));
        edit.after.iter().for_each(|after| excerpt(page, after, "+ ", GREEN));
    }
}

/// Brackets mark the changed words as `git diff --word-diff` does, so that they show in a log too.
fn excerpt(page: &mut Page, excerpt: &Excerpt, sign: &str, colour: Style) {
    let (open, close) = if sign == "- " { ("[-", "-]") } else { ("{+", "+}") };
    let (mut pieces, mut at) = (Vec::new(), 0);
    for &(start, end) in &excerpt.changed {
        pieces.extend([
            (colour, &excerpt.text[at..start]),
            (DIM, open),
            (colour.invert(), &excerpt.text[start..end]),
            (DIM, close),
        ]);
        at = end;
    }
    pieces.push((colour, &excerpt.text[at..]));
    let margin = [(DIM, "  │ "), (colour, sign)];
    let mut line = margin.to_vec();
    for (style, text) in pieces {
        for (n, part) in text.split('\n').enumerate() {
            if n > 0 {
                page.line(&std::mem::replace(&mut line, margin.to_vec()));
            }
            line.push((style, part));
        }
    }
    page.line(&line);
}
