//! The language of a case's code.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Cpp,
    C,
    Python,
    JavaScript,
    Rust,
    /// One that the user describes in `pcr.toml`, or no programming language at all.
    Other,
}

/// As cases and code fences spell them, pcr's own name first.
const NAMES: [(Language, &[&str]); 5] = [
    (Language::Cpp, &["cpp", "c++", "cxx", "cc", "cplusplus", "hpp"]),
    (Language::C, &["c"]),
    (Language::Python, &["python", "py", "python3"]),
    (Language::JavaScript, &["javascript", "js", "node", "nodejs", "mjs", "cjs"]),
    (Language::Rust, &["rust", "rs"]),
];

impl Language {
    pub fn named(name: &str) -> Self {
        let is_it = |other: &&str| name.trim().eq_ignore_ascii_case(other);
        let known = NAMES.iter().find(|(_, names)| names.iter().any(is_it));
        known.map_or(Self::Other, |(language, _)| *language)
    }

    /// One spelling for each language.
    pub fn usual_name(name: &str) -> String {
        let known = NAMES.iter().find(|(language, _)| *language == Self::named(name));
        known.map_or_else(|| name.trim().to_lowercase(), |(_, names)| names[0].into())
    }

    pub fn is_c_family(self) -> bool {
        matches!(self, Self::Cpp | Self::C)
    }
}
