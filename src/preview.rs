//! `--dry-run`: the requests that a command would send, and what they would cost.

use std::cell::RefCell;

use pcr_core::result::FORMAT_VERSION;
use pcr_core::text::count;
use pcr_engine::{Event, Result};
use serde::Serialize;

use crate::exit::Exit;
use crate::output;

#[derive(Serialize)]
struct Preview {
    version: u32,
    calls: usize,
    /// At most: a reply that fails a cheaper check is not judged.
    judge_calls: usize,
    cost: Option<f64>,
    requests: Vec<Request>,
}

#[derive(Serialize)]
struct Request {
    case: String,
    sample: u32,
    body: serde_json::Value,
}

pub fn show<T>(as_json: bool, work: impl FnOnce(&dyn Fn(Event)) -> Result<T>) -> Result<Exit> {
    let preview = RefCell::new(Preview {
        version: FORMAT_VERSION,
        calls: 0,
        judge_calls: 0,
        cost: Some(0.0),
        requests: Vec::new(),
    });
    work(&|event| {
        let mut preview = preview.borrow_mut();
        let cost = match event {
            Event::WouldCall { case, sample, body, cost } => {
                preview.calls += 1;
                preview.requests.push(Request { case: case.into(), sample, body: body.clone() });
                cost
            }
            Event::WouldJudge { cost } => {
                preview.judge_calls += 1;
                cost
            }
            _ => return,
        };
        preview.cost = preview.cost.zip(cost).map(|(sum, cost)| sum + cost);
    })?;
    let preview = preview.into_inner();
    output::show(as_json, &preview, || {
        let requests = preview
            .requests
            .iter()
            .map(|Request { case, sample, body }| format!("{case}, sample {sample}: {body}"));
        let cost = preview
            .cost
            .map_or("at an unknown cost: a model's prices are not set".into(), |cost| {
                format!("for roughly ${cost:.4}")
            });
        let judged = match preview.judge_calls {
            0 => String::new(),
            calls => format!(" and up to {calls} to a judge"),
        };
        let summary = format!(
            "This would make {}{judged}, {cost}. Suspects in a gate take more.",
            count(preview.calls, "model call")
        );
        output::lines(requests.chain([summary]))
    });
    Ok(Exit::Green)
}
