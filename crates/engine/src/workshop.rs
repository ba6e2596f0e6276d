//! The compilers, interpreters and commands that a job's cases need.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use pcr_check::command::{Given, Shell, programs};
use pcr_check::sandbox::{Limits, Policy};
use pcr_check::toolchain::{Toolchain, Tools};
use pcr_core::assertion::{CodeCheck, CommandCheck, Expectation};
use pcr_core::case::Case;
use pcr_core::language::Language;
use pcr_core::outcome::Unmeasured;
use pcr_model::Secrets;
use pcr_process::script::{Interpreters, Purpose};
use tokio::sync::OnceCell;

use crate::config::{self, Config};
use crate::{Error, Options, Result, files, judges};

pub struct Workshop {
    /// By the language's usual name.
    kits: BTreeMap<String, Kit>,
    /// With each distinct command.
    shell: Option<(Shell, Vec<CommandCheck>)>,
    pub interpreters: Interpreters,
    /// A script may tell what it finds in its environment.
    pub secrets: Secrets,
    confinement: &'static str,
}

pub struct Kit {
    pub tools: Rc<Tools>,
    sanitizes: bool,
    /// Started on first need, so that a gate that is wholly stored builds nothing.
    toolchain: OnceCell<Result<Toolchain, String>>,
}

impl Kit {
    pub async fn toolchain(&self) -> Result<&Toolchain, Unmeasured> {
        let start = || Box::pin(Toolchain::start(self.tools.clone(), self.sanitizes));
        self.toolchain.get_or_init(start).await.as_ref().map_err(Unmeasured::halt)
    }
}

impl Workshop {
    pub fn open(config: &Config, options: &Options, cases: &[&Case]) -> Result<Self> {
        let (policy, mut kits) = (policy(config, options), BTreeMap::new());
        for case in cases.iter().filter(|case| case.runs_code()) {
            let name = Language::usual_name(case.language_name());
            if !kits.contains_key(&name) {
                let recipe =
                    config.language.iter().find(|(own, _)| Language::usual_name(own) == name);
                if recipe.is_none() && case.language() == Language::Other {
                    let fix = format!("Describe it under `[language.{name}]` in pcr.toml.");
                    return Err(Error::at(
                        &case.place,
                        format!("case `{}`: pcr cannot run `{name}` code. {fix}", case.id),
                    ));
                }
                let recipe = recipe.map(|(_, recipe)| recipe.clone()).unwrap_or_default();
                let tools = Tools::find(
                    case.language(),
                    recipe,
                    &files::absolute(&config.folder),
                    policy.clone(),
                )
                .map_err(Error::Environment)?;
                kits.insert(
                    name.clone(),
                    Kit { tools: tools.into(), sanitizes: false, toolchain: OnceCell::new() },
                );
            }
            kits.entry(name).and_modify(|kit| {
                kit.sanitizes |= case.code_checks().any(|check| *check == CodeCheck::Sanitize)
            });
        }
        let commands =
            cases.iter().flat_map(|case| case.expectations()).filter_map(|expectation| {
                match expectation {
                    Expectation::Command(check) => Some((programs(&check.line), &**check)),
                    _ => None,
                }
            });
        let (commands, confinement): (Vec<_>, _) = (commands.collect(), policy.describe());
        let shell = (!commands.is_empty())
            .then(|| Shell::new(commands.iter().map(|(_, check)| *check), policy));
        let distinct = || HashMap::<_, _>::from_iter(commands).into_values().cloned().collect();
        let shell = shell.transpose().map_err(Error::Environment)?.map(|shell| (shell, distinct()));
        let judges = judges::named_by(cases.iter().copied(), config, options);
        let keys: Vec<_> = judges.iter().chain([config]).flat_map(Config::key_variables).collect();
        let interpreters = Interpreters::new(config.root(), config::withheld(&keys));
        let secrets = Secrets::from_env().with_variables(&keys);
        let workshop = Self { kits, shell, interpreters, secrets, confinement };
        workshop.load_scripts(cases).map(|()| workshop)
    }

    /// A script that cannot be loaded would fail on both sides, and so never block.
    fn load_scripts(&self, cases: &[&Case]) -> Result<()> {
        let mut seen = HashSet::new();
        for (case, script) in
            cases.iter().flat_map(|case| case.scripts().map(move |script| (case, script)))
        {
            if !seen.insert(script) {
                continue;
            }
            let program = Interpreters::program(script.is_python);
            which::which(&program).map_err(|_| {
                Error::Environment(format!(
                    "there is no {program} on PATH for the script in {}; install it",
                    case.place
                ))
            })?;
            let is_own = |expectation: &Expectation| matches!(expectation, Expectation::Script(own, ..) if own == script);
            let purpose = if case.expectations().any(is_own) {
                Purpose::Assertion
            } else {
                Purpose::Transform
            };
            let loaded =
                crate::schedule::until_interrupted(self.interpreters.call(script, purpose, None))?;
            if let Err(problem) = loaded.ok_or(Error::Environment("interrupted".into()))? {
                let problem = self.secrets.scrub_error(&problem);
                return Err(Error::at(
                    &case.place,
                    format!(
                        "case `{}`: a script cannot be loaded ({problem}). Correct it.",
                        case.id
                    ),
                ));
            }
        }
        Ok(())
    }

    /// Shows that every tool works, before any model call.
    pub async fn start(&self) -> Result<(), Unmeasured> {
        for kit in self.kits.values() {
            kit.toolchain().await?;
        }
        for check in self.shell.iter().flat_map(|(_, commands)| commands) {
            self.shell().check(&Given::new(check, &Case::default(), "")).await?;
        }
        Ok(())
    }

    pub fn kit(&self, case: &Case) -> &Kit {
        &self.kits[&Language::usual_name(case.language_name())]
    }

    pub fn shell(&self) -> &Shell {
        &self.shell.as_ref().expect("it was opened for these cases").0
    }

    /// How generated code is built and confined, if any is.
    pub fn describe(&self) -> Option<String> {
        let names: Vec<_> = self.kits.values().map(|kit| kit.tools.name()).collect();
        (!names.is_empty()).then(|| format!("{}, {}", names.join(", "), self.confinement))
    }
}

pub fn policy(config: &Config, options: &Options) -> Policy {
    let check = &config.check;
    let limits = Limits {
        time: check.timeout.map_or(Limits::PROGRAM.time, |seconds| seconds.0),
        memory_bytes: check
            .memory_mib
            .map_or(Limits::PROGRAM.memory_bytes, |mib| u64::from(mib.get()) << 20),
        ..Limits::PROGRAM
    };
    let private = [".".into(), config.root(), config.store_folder()];
    Policy {
        confined: !options.unconfined,
        private: private.into_iter().chain(std::env::home_dir()).collect(),
        readable: check.read.iter().map(|path| config.root().join(path)).collect(),
        installations: Vec::new(),
        limits,
    }
}
