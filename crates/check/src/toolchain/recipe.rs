//! How a language is built and run, as data.

use pcr_core::language::Language;
use pcr_core::placeholder;
use schemars::JsonSchema;
use serde::Deserialize;

/// How a language is built and run. pcr adds the source file to the first of the two commands.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The compiler and its flags.
    pub build: Option<String>,
    /// The interpreter and its flags, or what starts the built program.
    pub run: Option<String>,
    /// For a language of your own: the source file's name.
    pub file: Option<String>,
    /// For a language of your own: that file, with `{{ imports }}`, `{{ code }}` and `{{ test }}`.
    /// It prints `{{ proof }}` after the test.
    pub program: Option<String>,
    /// For a language of your own: a statement that fails unless `{{ call }}` is true.
    pub call: Option<String>,
}

/// What pcr knows of a language beside its recipe.
#[derive(Debug, Default)]
pub(crate) struct Builtin {
    pub file: &'static str,
    /// The first that is installed is used.
    pub tools: &'static [&'static str],
    pub flags: &'static str,
    /// Added to the user's flags too. None of them bears on an outcome.
    pub plumbing: &'static [&'static str],
    pub variables: &'static [(&'static str, &'static str)],
    pub is_compiled: bool,
    /// Makes the tool print its real program, then the folders of its installation. Version
    /// managers put a script in its place, which cannot work confined.
    pub locate: &'static [&'static str],
    pub harness: Option<(&'static str, &'static str)>,
    pub warnings: &'static [&'static str],
    pub install: &'static str,
}

const C_FAMILY: Builtin = Builtin {
    file: "program.cpp",
    tools: &["g++", "c++", "clang++"],
    // `-w` would bear on the outcome: it hides errors about narrowing.
    flags: "-std=c++17",
    plumbing: &["-pipe", "-fmax-errors=1"],
    variables: &[],
    is_compiled: true,
    locate: &[],
    harness: Some(("harness.o", include_str!("../program/harness.c"))),
    warnings: &["-c", "-Wall", "-Wextra", "-Wno-unused-function"],
    install: "install g++ (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`)",
};

impl Builtin {
    pub fn of(language: Language) -> Self {
        match language {
            Language::Cpp => C_FAMILY,
            Language::C => Self {
                file: "program.c",
                tools: &["gcc", "cc", "clang"],
                flags: "-std=gnu17 -lm",
                install: "install gcc (`apt install gcc` or `xcode-select --install`)",
                ..C_FAMILY
            },
            Language::Python => Self {
                file: "program.py",
                tools: &["python3", "python"],
                plumbing: &["-B"],
                locate: &[
                    "-c",
                    "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')",
                ],
                harness: Some(("harness.py", include_str!("../program/harness.py"))),
                install: "install Python 3",
                ..Self::default()
            },
            Language::JavaScript => Self {
                file: "program.js",
                tools: &["node"],
                plumbing: &["--require"],
                locate: &["-p", "process.execPath + '\\n' + path.join(process.execPath, '../..')"],
                harness: Some(("harness.cjs", include_str!("../program/harness.cjs"))),
                install: "install Node.js",
                ..Self::default()
            },
            Language::Rust => Self {
                file: "program.rs",
                tools: &["rustc"],
                flags: "--edition=2021",
                is_compiled: true,
                locate: &["--print", "sysroot"],
                warnings: &["--crate-type=lib", "--emit=metadata", "-Adead_code"],
                install: "install Rust with rustup",
                ..Self::default()
            },
            // Some tools, such as javac, take the encoding of a source from the locale.
            Language::Other => Self { variables: &[("LC_ALL", "C.UTF-8")], ..Self::default() },
        }
    }
}

impl Recipe {
    /// What is wrong with it as a recipe for `language`.
    pub fn problem(&self, language: Language) -> Option<String> {
        let commands = [&self.build, &self.run].into_iter().flatten();
        if commands.map(|line| shlex::split(line)).any(|words| words.is_none_or(|w| w.is_empty())) {
            return Some("a command is empty or has an open quote. Correct it.".into());
        }
        if language != Language::Other {
            let key = if Builtin::of(language).is_compiled { "build" } else { "run" };
            let given = [&self.build, &self.run, &self.file, &self.program, &self.call];
            let own = given[usize::from(key == "run")];
            return (given.iter().filter(|value| value.is_some()).count() > own.iter().count())
                .then(|| format!("only `{key}` can be set for this language. Remove the rest."));
        }
        let needs = [
            ("run", &self.run, &[][..]),
            ("file", &self.file, &[]),
            ("program", &self.program, &["code", "test", "proof"]),
            ("call", &self.call, &["call"]),
        ];
        let lacking = needs.into_iter().find_map(|(key, value, names)| {
            let Some(value) = value else { return Some(format!("it has no `{key}`. Add one.")) };
            let found = placeholder::find(value);
            let name = names.iter().find(|name| found.iter().all(|own| own.name != **name))?;
            Some(format!("`{key}` has no `{{{{ {name} }}}}`. Add it."))
        });
        let is_path = self.file.as_ref().is_some_and(|file| file.contains('/'));
        lacking.or(is_path.then(|| "`file` must be a name with no folder.".into()))
    }
}
