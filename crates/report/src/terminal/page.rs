//! Builds terminal text. All text passes through here, so none can carry an escape sequence.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::wording::visible;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// The text on one line, with unsafe characters spelt out.
pub fn escape(text: &str) -> String {
    let mut page = Page::default();
    page.line(&[(PLAIN, text)]);
    page.0.pop();
    page.0
}

fn spelt_out(text: &str) -> String {
    let escaped = visible(text).replace('\t', "    ").replace('\n', "\\n");
    // CI runners obey these anywhere in a line of a log.
    escaped.replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, spans: &[(Style, &str)]) {
        let mut at_start = true;
        for (style, text) in spans {
            // GitHub's runner obeys a line that starts with two colons.
            let guard = if at_start && text.trim_start().starts_with("::") { "\\" } else { "" };
            at_start &= text.trim().is_empty();
            let _ = write!(self.0, "{style}{guard}{}{style:#}", spelt_out(text));
        }
        self.0.push('\n');
    }

    pub fn blank(&mut self) {
        self.0.push('\n');
    }

    pub fn diff(&mut self, indent: &str, lines: &str) {
        for line in lines.lines() {
            let style = match line.as_bytes().first() {
                Some(b'-') => RED,
                Some(b'+') => GREEN,
                _ => PLAIN,
            };
            self.line(&[(PLAIN, indent), (DIM, "│ "), (style, line)]);
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}
