//! The replies that a result keeps for its reports.

use pcr_core::plan::{Draw, Side};
use pcr_core::result::{CaseResult, Exhibit, Sides};
use pcr_core::text::shorten;

use crate::schedule::Scheduler;

/// So many cases keep their replies in full, those that failed first. Others keep none, or their
/// start if a page was asked for.
const IN_FULL: usize = 200;
const FULL_CHARS: usize = 6000;
const START_CHARS: usize = 400;

/// `first` is the first case's number in the plan.
pub fn add(scheduler: &Scheduler, first: usize, cases: &mut [CaseResult]) {
    let mut order: Vec<_> = (first..).zip(cases).collect();
    order.sort_by_key(|(_, case)| (!case.is_worse(), case.failure.is_none()));
    order.truncate(if scheduler.bench.keeps_replies { usize::MAX } else { IN_FULL });
    for (place, (number, result)) in order.into_iter().enumerate() {
        let (chars, notes) =
            (if place < IN_FULL { FULL_CHARS } else { START_CHARS }, scheduler.notes(number));
        let exhibit = |side, sample: Option<u32>, passed| {
            let reply =
                scheduler.reply(Draw { case: number, side, sample: sample.unwrap_or(0) })?;
            Some(Exhibit { text: shorten(&reply.output(), chars), passed })
        };
        let (good, bad) = (notes.good, notes.bad().map(|(sample, _)| sample));
        let baseline = result
            .baseline
            .filter(|count| count.trials > 0)
            .and_then(|_| exhibit(Side::Baseline, good, good.is_some()));
        let candidate = (result.candidate.trials > 0)
            .then(|| exhibit(Side::Candidate, bad, bad.is_none()))
            .flatten();
        let case = scheduler.slots[number].case();
        let asked = case
            .source()
            .or(case.text("input"))
            .map_or_else(|| format!("{:#}", serde_json::json!(case.variables())), Into::into);
        result.input = Some(shorten(&asked, chars).into());
        result.replies = Some(Sides { baseline, candidate }.into());
    }
}
