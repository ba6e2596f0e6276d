//! Puts a fix into a C or C++ file of the project.

use std::ops::Range;

use pcr_core::language::Language;

use super::items::{Item, ItemKind, items};

/// Deeper namespaces than this are replaced whole.
const MAX_DEPTH: usize = 8;

/// Each definition in the fix replaces its namesake. What is new goes above the first of those,
/// and new includes go on top. A fix that is the whole file thus becomes the file.
pub fn merge(file: &str, fix: &str) -> String {
    let (old, new) = (flatten(file, 0, 0), flatten(fix, 0, 0));
    let (mut edits, mut includes, mut additions) =
        (Vec::<(Range<usize>, &str)>::new(), String::new(), String::new());
    for (_, item) in &new {
        let free = |(span, _): &&(Range<usize>, Item)| edits.iter().all(|(taken, _)| taken != span);
        let namesakes = || {
            old.iter().filter(free).filter(|(_, own)| {
                own.kind == item.kind && !own.name.is_empty() && own.name == item.name
            })
        };
        let is_only = |name| {
            new.iter().filter(|(_, other)| other.name == name && other.kind == item.kind).count()
                <= namesakes().count()
        };
        let exact = namesakes().find(|(_, own)| own.signature() == item.signature());
        match exact.or_else(|| namesakes().next().filter(|_| is_only(item.name))) {
            Some((span, _)) => edits.push((span.clone(), item.text)),
            None if old.iter().any(|(_, own)| own.fingerprint == item.fingerprint) => {}
            None if item.is_include() => includes += &format!("{}\n", item.text),
            None if item.kind == ItemKind::Directive && item.name.is_empty() => {}
            None => additions += &format!("{}\n", item.text),
        }
    }
    edits.sort_by_key(|(span, _)| span.start);
    let Some(first) = edits.first().map(|(span, _)| span.start) else {
        return format!("{file}\n{fix}\n");
    };
    let (mut merged, mut at) = (format!("{includes}{}{additions}", &file[..first]), first);
    for (span, text) in edits {
        merged.extend([&file[at..span.start], text]);
        at = span.end;
    }
    merged + &file[at..]
}

/// The items of a text with those inside its namespaces, each with its place in the whole.
fn flatten(text: &str, offset: usize, depth: usize) -> Vec<(Range<usize>, Item<'_>)> {
    let mut all = Vec::new();
    for item in items(Language::Cpp, text) {
        let is_namespace = item.kind == ItemKind::Scope
            && ["namespace", "extern"].iter().any(|word| item.text.starts_with(word));
        match item.text.find('{').zip(item.text.rfind('}')) {
            Some((open, close)) if is_namespace && open < close && depth < MAX_DEPTH => {
                all.extend(flatten(
                    &item.text[open + 1..close],
                    offset + item.span.start + open + 1,
                    depth + 1,
                ));
            }
            _ => all.push((offset + item.span.start..offset + item.span.end, item)),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_replaced_where_it_stands() {
        let file = "#include \"m.h\"\nnamespace m {\nint f(int a) { return 0; }\nint f(long a) { return 0; }\n}\n";
        assert_eq!(
            merge(file, "#include <map>\nint one() { return 1; }\nint f(long b) { return one(); }"),
            "#include <map>\n#include \"m.h\"\nnamespace m {\nint f(int a) { return 0; }\n\
             int one() { return 1; }\nint f(long b) { return one(); }\n}\n"
        );
        let whole = file.replace("return 0", "return 2");
        assert_eq!(merge(file, &whole), whole);
    }
}
