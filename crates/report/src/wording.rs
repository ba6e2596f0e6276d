//! The sentences that every report of a run shares.

use pcr_core::result::{CaseResult, Command, PromptResult, RunResult, Spent};
use pcr_core::text::count;
use pcr_core::verdict::{Status, Verdict};

/// The verdict in one word, and what it rests on.
pub fn headline(result: &RunResult) -> (&'static str, String) {
    let word = match result.verdict {
        Verdict::Green => "GREEN",
        Verdict::Red => "RED",
        Verdict::Undecided => "UNDECIDED",
    };
    let (total, errors) = (count(result.cases().count(), "case"), result.count(Status::Error));
    let blocking = result.cases().filter(|case| case.blocks()).count();
    let accepted = result.cases().filter(|case| case.accepted.is_some()).count();
    let is_lost = |case: &&CaseResult| {
        case.blocks() && !case.lost.is_empty() && case.status != Status::Regressed
    };
    let lost = result.cases().filter(is_lost).count();
    let summary = match result.verdict {
        Verdict::Green if result.command == Command::Shard => "this shard is recorded".into(),
        Verdict::Undecided if result.prompts.is_empty() => "nothing was measured".into(),
        _ if result.command == Command::Run => {
            let unmeasured =
                if errors > 0 { format!(", {errors} not measured") } else { String::new() };
            format!(
                "{}/{} cases passed{unmeasured}",
                result.count(Status::Passed),
                result.cases().count()
            )
        }
        Verdict::Green if result.prompts.is_empty() => match &result.base {
            Some(base) => format!("no edit against {base} needs a gate"),
            None => "the replies are banked; nothing was compared yet".into(),
        },
        Verdict::Green if accepted > 0 => {
            format!("no regression in {total} beyond {accepted} accepted")
        }
        Verdict::Green => format!("no regression found in {total}"),
        Verdict::Red if lost > 0 && lost == blocking => {
            format!("{lost} of {total} lost error handling that no check covers")
        }
        Verdict::Red if lost > 0 => {
            format!("{} of {total} regressed, and {lost} more lost error handling", blocking - lost)
        }
        Verdict::Red if blocking > 0 && result.count(Status::Regressed) == 0 => {
            format!("{blocking} of {total} never passed, with no baseline")
        }
        Verdict::Red if blocking > 0 => format!("{blocking} of {total} regressed"),
        Verdict::Red if result.prompts.iter().any(|prompt| prompt.worse_overall) => {
            "the replies are worse across the suite".into()
        }
        Verdict::Red => "the replies drift".into(),
        Verdict::Undecided if errors > 0 => format!("{errors} not measured, of {total}"),
        Verdict::Undecided => "the run proved nothing".into(),
    };
    (word, summary)
}

pub fn counts(case: &CaseResult) -> String {
    let after = format!("{}/{}", case.candidate.passed, case.candidate.trials);
    case.baseline
        .map_or(after.clone(), |before| format!("{}/{} → {after}", before.passed, before.trials))
}

/// Why a case is not simply passing.
pub fn reason(case: &CaseResult) -> String {
    let lost = (!case.lost.is_empty()).then(|| format!("lost {}", case.lost.join(", ")));
    let failure = case.failure.as_ref().map(|failure| failure.reason());
    let lost = lost.filter(|_| case.status != Status::Regressed);
    case.error.clone().or(lost).or(failure).unwrap_or_default()
}

pub fn percent(fraction: f64) -> i64 {
    (fraction * 100.0).round() as i64
}

pub fn rates(prompt: &PromptResult) -> Option<[String; 2]> {
    let rate = prompt.pass_rate?;
    let [before, after, change, low, high] =
        [rate.baseline, rate.candidate, rate.change, rate.low, rate.high].map(percent);
    let power = match prompt.detectable_drop.map(percent) {
        Some(drop) => format!(
            "With its extra samples, the gate catches a drop of about {drop} points 4 times in 5."
        ),
        None => "This suite passes too rarely to catch a drop reliably.".into(),
    };
    Some([
        format!(
            "Pass rate {before}% → {after}%: {change:+} points (95% interval {low:+} to {high:+})."
        ),
        power,
    ])
}

/// A reply's mean figures on each side that has them, each with its unit.
pub fn usage(prompt: &PromptResult) -> Vec<(String, &'static str)> {
    let sides = || prompt.usage.baseline.iter().chain(&prompt.usage.candidate);
    let shown = |figure: fn(&pcr_core::usage::Usage) -> Option<String>| {
        Some(sides().map(figure).collect::<Option<Vec<_>>>()?.join(" → "))
            .filter(|text| !text.is_empty())
    };
    let all = [
        (shown(|side| Some(format!("{:.0}", side.input_tokens?))), "input tokens"),
        (shown(|side| Some(format!("{:.0}", side.output_tokens?))), "output tokens"),
        (shown(|side| Some(format!("${:.5}", side.cost?))), ""),
        match sides().any(|side| side.latency_ms >= Some(1000.0)) {
            true => (shown(|side| Some(format!("{:.1}", side.latency_ms? / 1000.0))), "seconds"),
            false => (shown(|side| Some(format!("{:.0}", side.latency_ms?))), "ms"),
        },
    ];
    all.into_iter().filter_map(|(figures, unit)| Some((figures?, unit))).collect()
}

pub fn usage_sentence(prompt: &PromptResult) -> Option<String> {
    let parts: Vec<_> = usage(prompt)
        .iter()
        .map(|(figures, unit)| format!("{figures} {unit}").trim_end().to_owned())
        .collect();
    (!parts.is_empty()).then(|| format!("A reply takes {}.", parts.join(", ")))
}

pub fn spent(spent: &Spent, toolchain: Option<&str>) -> String {
    let cost = spent.cost.filter(|&cost| cost > 0.0).map(|cost| format!(" for ${cost:.4}"));
    let mut parts = vec![count(spent.calls, "model call") + &cost.unwrap_or_default()];
    for (replies, origin) in [(spent.reused, "stored"), (spent.replayed, "recorded")] {
        parts.extend((replies > 0).then(|| count(replies, &format!("{origin} reply"))));
    }
    parts.extend(
        toolchain.map(|toolchain| format!("{} ({toolchain})", count(spent.builds, "build"))),
    );
    parts.push(format!("{:.1} s", spent.seconds));
    parts.join(", ")
}

pub fn next(result: &RunResult) -> Option<&str> {
    let given = result.next.as_deref().filter(|_| result.verdict != Verdict::Undecided);
    let is_gate =
        matches!(result.command, Command::Gate | Command::Monitor) && !result.prompts.is_empty();
    given.or(is_gate.then(|| match result.verdict {
        Verdict::Green if result.count(Status::Unconfirmed) > 0 => {
            "nothing blocks this edit, but read the unconfirmed cases' replies (`pcr report --html FILE`) before you ship."
        }
        Verdict::Green if result.prompts.iter().any(PromptResult::has_open_drift) => {
            "nothing blocks this edit, but read the drift. `pcr cases add` locks the old behaviour down."
        }
        Verdict::Green => "nothing blocks this edit.",
        Verdict::Red => "`pcr blame` with the same arguments finds the line. Revise the edit, and run the gate again.",
        Verdict::Undecided if result.command == Command::Monitor => "remove the cause above, and run again.",
        Verdict::Undecided if result.count(Status::Error) > 0 => {
            "run again once the cause above is gone. Finished trials are kept, unless you pass `--fresh`."
        }
        Verdict::Undecided => "see why the cases fail with `pcr run PROMPT CASES`, and mend the checks or the settings.",
    }))
}

/// The last rank of a case that needs a look, and the rank of one that simply passes.
pub const NEEDS_A_LOOK: u8 = 4;
pub const PASSES: u8 = 8;

/// What a report calls a case, with its rank in the order in which they are shown.
pub fn standing(case: &CaseResult) -> (u8, &'static str) {
    match case.status {
        _ if case.accepted.is_some() => (NEEDS_A_LOOK, "accepted"),
        Status::Regressed => (0, "regressed"),
        Status::Failed => (0, "failed"),
        _ if !case.lost.is_empty() => (1, "lost handling"),
        Status::Failing if case.blocks() => (1, "never passed"),
        Status::Error => (2, "not measured"),
        Status::Unconfirmed => (3, "unconfirmed"),
        Status::Fixed => (5, "fixed"),
        Status::Failing => (6, "already failing"),
        Status::Flaky => (7, "flaky"),
        Status::Passing => (PASSES, "passing"),
        Status::Passed => (PASSES, "passed"),
    }
}

/// Control characters, and those that reorder or break a line.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text with those spelt out, but for line ends and tabs.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !"\n\t".contains(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}
