//! The models that grade replies and embed them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use pcr_check::assertion::judge;
use pcr_core::assertion::{Expectation, Judged, Question};
use pcr_core::case::Case;

use crate::cases::Links;
use crate::config::{Config, ModelTable, same_service};
use crate::git::Tree;
use crate::recording::Replay;
use crate::responder::{Responder, Surroundings};
use crate::{Error, Options, Result, promptfoo};

/// promptfoo's choice too, so that its users' thresholds hold.
const EMBEDDINGS: &str = "openai:embedding:text-embedding-3-large";

/// Both sides of a gate have the same.
#[derive(Default)]
pub struct Judges(HashMap<(bool, String), Responder>);

fn key(judged: &Judged) -> (bool, String) {
    let provider = judged.provider.as_ref().map(|provider| provider.to_string());
    (matches!(judged.question, Question::Similar(..)), provider.unwrap_or_default())
}

fn questions(case: &Case) -> impl Iterator<Item = &Judged> {
    case.expectations().filter_map(|expectation| match expectation {
        Expectation::Judged(judged) => Some(&**judged),
        _ => None,
    })
}

/// The config with the judge in the model's place.
fn seated(judged: &Judged, config: &Config, options: &Options) -> Result<Config, String> {
    let embeds = key(judged).0;
    let name = options.model.as_ref().or(config.model.name.as_ref());
    let is_beside = |other: &str| name.is_some_and(|name| same_service(name, other));
    let mut model = match (
        &judged.provider,
        if embeds { &config.embeddings } else { &config.judge },
    ) {
        (Some(provider), _) => {
            let links = Links::beside(&Tree::Disk, &config.path);
            promptfoo::provider::one(provider.clone(), &config.promptfoo_env, &links)?.model
        }
        (None, Some(table)) => table.clone(),
        (None, None) if embeds && is_beside(EMBEDDINGS) => {
            ModelTable { name: Some(EMBEDDINGS.into()), ..ModelTable::default() }
        }
        (None, None) if embeds => return Err(
            "`similar` needs an embedding model. Name one under `[embeddings]`, or in `provider`."
                .into(),
        ),
        (None, None) => {
            let name = name.filter(|name| !pcr_model::is_program(name));
            let name = name
                .ok_or("`llm-rubric` needs a judge. Name one under `[judge]`, or in `provider`.")?;
            let prices = config.model.prices.filter(|_| config.model.name.as_ref() == Some(name));
            ModelTable { name: Some(name.clone()), prices, ..ModelTable::default() }
        }
    };
    if embeds
        && let Some(name) = model
            .name
            .as_mut()
            .filter(|name| !name.contains(":embedding:") && !pcr_model::is_program(name))
    {
        *name = name.replacen(':', ":embedding:", 1);
    }
    // With no address of its own, it is reached as the model is.
    let has_own_access =
        model.base_url.is_some() || model.api_key_env.is_some() || model.api_key.is_some();
    if model.name.as_deref().is_some_and(is_beside) && !has_own_access {
        let spec =
            config.model(options).map_err(|error| error.to_string())?.expect("it has a name");
        (model.base_url, model.api_key_env, model.api_key) =
            (spec.base_url, spec.api_key_env, spec.api_key);
        model.headers = spec.headers.into_iter().chain(model.headers).collect();
    }
    Ok(config.seating(&model))
}

/// The config with each judge in the model's place, for the judges that `cases` can call.
pub fn named_by<'a>(
    cases: impl IntoIterator<Item = &'a Case>,
    config: &Config,
    options: &Options,
) -> Vec<Config> {
    let mut seen = HashSet::new();
    let distinct = cases.into_iter().flat_map(questions).filter(|judged| seen.insert(key(judged)));
    distinct.filter_map(|judged| seated(judged, config, options).ok()).collect()
}

impl Judges {
    /// A judge gets a key only if it `is_trusted`.
    pub fn new<'a>(
        cases: impl Iterator<Item = &'a Case>,
        config: &Config,
        options: &Options,
        replay: Option<&Rc<Replay>>,
        is_trusted: impl Fn(&Config) -> bool,
    ) -> Result<Self> {
        let mut judges = HashMap::new();
        let own = &Options {
            dry_run: options.dry_run,
            max_cost: options.max_cost,
            timeout: options.timeout,
            ..Options::default()
        };
        for (case, judged) in
            cases.flat_map(|case| questions(case).map(move |judged| (case, judged)))
        {
            if judges.contains_key(&key(judged)) {
                continue;
            }
            let config = &seated(judged, config, options).map_err(|problem| {
                Error::at(&case.place, format!("case `{}`: {problem}", case.id))
            })?;
            let mut spec = config.model(own)?;
            spec.iter_mut().for_each(|spec| spec.keyless |= !is_trusted(config));
            let around =
                Surroundings { config, tree: &Tree::Disk, repo: None, own: &config.inputs() };
            judges.insert(key(judged), Responder::new(spec, replay, &around, own)?);
        }
        Ok(Self(judges))
    }

    /// A guess at the cost of each question about one reply to `case`.
    pub fn costs(&self, case: &Case) -> impl Iterator<Item = Option<f64>> {
        questions(case).map(|judged| {
            let bytes = match &judged.question {
                Question::Rubric(rubric) => judge::request(rubric, "").text().len(),
                Question::Similar(..) => 0,
            };
            Some(self.of(judged)?.prices?.guess(bytes, 1))
        })
    }

    pub fn of(&self, judged: &Judged) -> Option<&Responder> {
        self.0.get(&key(judged))
    }
}
