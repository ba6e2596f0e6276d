//! Precompiled headers: one for each set of standard headers that several programs start with.
//!
//! A program gets only headers that it includes itself, before anything that could alter them. So
//! its outcome is that of a plain build.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::code::lexer::{self, Kind, Lexer};

/// Precompiling costs about as much as it saves on three programs.
const WORTH_IT: u32 = 4;
/// Each takes tens of megabytes.
const MOST: usize = 24;

/// The standard lets these be included in any order, and more than once. `assert.h` is the exception.
#[rustfmt::skip]
const STANDARD: &[&str] = &[
    "algorithm", "any", "array", "atomic", "bit", "bits/stdc++.h", "bitset", "cctype", "cfloat", "charconv", "chrono",
    "climits", "cmath", "complex", "concepts", "condition_variable", "cstddef", "cstdint", "cstdio", "cstdlib",
    "cstring", "ctime", "ctype.h", "deque", "exception", "filesystem", "float.h", "forward_list", "fstream",
    "functional", "future", "initializer_list", "iomanip", "iostream", "istream", "iterator", "limits", "limits.h",
    "list", "map", "math.h", "memory", "mutex", "numeric", "optional", "ostream", "queue", "random", "ranges", "regex",
    "set", "span", "sstream", "stack", "stdbool.h", "stddef.h", "stdexcept", "stdint.h", "stdio.h", "stdlib.h",
    "string", "string.h", "string_view", "thread", "time.h", "tuple", "type_traits", "unordered_map", "unordered_set",
    "utility", "variant", "vector",
];

type Set = BTreeSet<&'static str>;

#[derive(Default)]
pub struct Headers(RefCell<BTreeMap<Set, Rc<Header>>>);

#[derive(Default)]
pub struct Header {
    pub set: Set,
    programs: Cell<u32>,
    pub is_begun: Cell<bool>,
    /// None if it could not be built.
    pub path: OnceCell<Option<PathBuf>>,
}

impl Header {
    pub fn text(&self) -> String {
        self.set.iter().map(|name| format!("#include <{name}>\n")).collect()
    }
}

impl Headers {
    /// Notes a program that waits for its turn.
    pub fn announce(&self, program: &str) -> Rc<Header> {
        let set = leading(program);
        let new = || Rc::new(Header { set: set.clone(), ..Header::default() });
        let header = self.0.borrow_mut().entry(set.clone()).or_insert_with(new).clone();
        header.programs.update(|programs| programs + 1);
        header
    }

    pub fn is_worth_building(&self, header: &Header) -> bool {
        let begun = || self.0.borrow().values().filter(|other| other.is_begun.get()).count();
        // The C library's headers are quick to read as they are.
        let is_heavy = header
            .set
            .iter()
            .any(|name| !name.ends_with(".h") || ["math.h", "bits/stdc++.h"].contains(name));
        is_heavy && header.programs.get() >= WORTH_IT && begun() < MOST
    }

    /// The largest that is ready and holds nothing beyond the program's own.
    pub fn best_for(&self, header: &Header) -> Option<PathBuf> {
        let all = self.0.borrow();
        let fitting = all.values().filter(|other| other.set.is_subset(&header.set));
        let ready = fitting.filter_map(|other| Some((other.set.len(), other.path.get()?.clone()?)));
        ready.max().map(|(_, path)| path)
    }
}

fn leading(program: &str) -> Set {
    let (mut set, mut tokens) = (Set::new(), Lexer::new(program));
    while let Some(token) = tokens.next() {
        let is_harmless = match (token.kind, lexer::directive(token.text)) {
            (Kind::Directive, ("include", rest)) => {
                let name = rest
                    .strip_prefix('<')
                    .and_then(|rest| rest.split_once('>'))
                    .map_or("", |(name, _)| name);
                let known = STANDARD.iter().find(|known| **known == name);
                set.extend(known);
                known.is_some() || ["assert.h", "cassert"].contains(&name)
            }
            (Kind::Directive, (directive, _)) => directive == "line",
            _ => {
                token.text == "using"
                    && tokens.by_ref().take(3).map(|token| token.text).eq(["namespace", "std", ";"])
            }
        };
        if !is_harmless {
            break;
        }
    }
    set
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nothing_could_alter_is_precompiled() {
        for rest in
            ["#define _GLIBCXX_DEBUG", "#if 0", "int y1;", "#include \"own.h\"", "using std::set;"]
        {
            let program = format!(
                "// c\n#include <set>\nusing namespace std;\n#include<map>\n{rest}\n#include <list>"
            );
            assert_eq!(leading(&program), ["map", "set"].into());
        }
    }
}
