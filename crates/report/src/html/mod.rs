//! `--html`: the review as one page that needs nothing beside it.

use std::collections::BTreeMap;

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use pcr_core::digest::Digest;
use pcr_core::dossier::{Background, Dossier};
use pcr_core::edit::Excerpt;
use pcr_core::result::{CaseResult, PromptResult};
use pcr_core::text::marked_words;
use serde::Serialize;

use crate::wording::{self, visible};

#[derive(Serialize)]
struct PromptView<'a> {
    result: &'a PromptResult,
    background: &'a Background,
    cases: Vec<CaseView<'a>>,
    /// Each standing's rank, name and number of cases.
    standings: Vec<(u8, &'static str, usize)>,
    rates: Option<[String; 2]>,
    usage: Vec<(String, &'static str)>,
    drift: Vec<String>,
}

#[derive(Serialize)]
struct CaseView<'a> {
    case: &'a CaseResult,
    rank: u8,
    standing: &'static str,
    reason: String,
    counts: String,
    /// Each side's reply in runs of words, and whether the other side lacks them.
    replies: [Vec<(bool, String)>; 2],
}

fn case_view(case: &CaseResult) -> CaseView<'_> {
    let (rank, standing) = wording::standing(case);
    let sides = case.replies.as_ref().map(|replies| {
        [&replies.baseline, &replies.candidate].map(|reply| reply.as_ref().map(|it| &*it.text))
    });
    let replies = match sides.unwrap_or_default() {
        [Some(before), Some(after)] => marked_words(before, after),
        sides => sides.map(|side| Vec::from_iter(side.map(|text| (false, text.into())))),
    };
    CaseView {
        case,
        rank,
        standing,
        reason: wording::reason(case),
        counts: wording::counts(case),
        replies,
    }
}

fn prompt_view<'a>((result, background): (&'a PromptResult, &'a Background)) -> PromptView<'a> {
    let (mut cases, mut standings): (Vec<_>, _) =
        (result.cases.iter().map(case_view).collect(), BTreeMap::new());
    cases.sort_by_key(|view| view.rank);
    cases.iter().for_each(|view| *standings.entry((view.rank, view.standing)).or_default() += 1);
    PromptView {
        standings: standings.into_iter().map(|((rank, name), cases)| (rank, name, cases)).collect(),
        rates: wording::rates(result),
        usage: wording::usage(result),
        drift: result.drift.iter().map(|drift| drift.describe()).collect(),
        result,
        background,
        cases,
    }
}

/// An instruction in runs, and whether each was edited.
fn runs(Serde(excerpt): Serde<Excerpt>) -> Value {
    let (mut runs, mut at) = (Vec::new(), 0);
    for &(start, end) in &excerpt.changed {
        runs.extend([(false, excerpt.text.get(at..start)), (true, excerpt.text.get(start..end))]);
        at = end;
    }
    runs.push((false, excerpt.text.get(at..)));
    Value::from(Serde(runs))
}

pub fn render(Dossier { result, prompts }: &Dossier) -> String {
    let mut environment = Environment::new();
    environment.add_filter("runs", runs);
    environment.add_filter("percent", wording::percent);
    environment.set_formatter(|output, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => minijinja::escape_formatter(output, state, &visible(text).into()),
            None => minijinja::escape_formatter(output, state, value),
        }
    });
    let (word, summary) = wording::headline(result);
    // No text on the page can know this, so none could run even if it escaped.
    let nonce = Digest::of([serde_json::to_vec(result).expect("a result serialises")]).to_string();
    let context = minijinja::context! {
        word, summary, nonce,
        doubts => Value::from(Serde(&result.doubts)),
        review => Value::from(Serde(&result.review)),
        base => result.base.clone(),
        next => wording::next(result).map(String::from),
        spent => wording::spent(&result.spent, result.toolchain.as_deref()),
        prompts => Value::from(Serde(result.prompts.iter().zip(prompts).map(prompt_view).collect::<Vec<_>>())),
        style => Value::from_safe_string(include_str!("page.css").into()),
        script => Value::from_safe_string(include_str!("page.js").into()),
    };
    environment
        .render_named_str("page.html", include_str!("page.html.j2"), context)
        .expect("the template fits its data")
}
