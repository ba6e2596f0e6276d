//! Marks a reply against its case's assertions and tests, the cheapest first.

use std::borrow::Cow;

use pcr_check::assertion::{self, Answered, judge, script};
use pcr_core::assertion::{Assertion, Expectation, Expense, Judged, Mark, Question, Script};
use pcr_core::outcome::{FailureKind, Outcome, Unmeasured};
use pcr_core::plan::Draw;
use pcr_core::reply::Reply;
use pcr_core::request::{Message, Request, Role};
use pcr_core::text::one_line;
use pcr_process::script::Purpose;
use serde_json::{Value, json};

use super::Checks;
use super::replies::{Ask, Replies};

pub struct Marker<'a> {
    pub checks: &'a Checks<'a>,
    pub given: Answered<'a>,
    /// Absent for a reference, which no model wrote and none is called to judge.
    pub trial: Option<Trial<'a>>,
}

pub struct Trial<'a> {
    pub replies: &'a Replies<'a>,
    pub draw: Draw,
    /// The prompt asks for reasoning in tags, so assertions read that too.
    pub shows_reasoning: bool,
    pub request: &'a dyn Fn() -> crate::Result<Request>,
}

/// What assertions read: the reply's own output, or what a transform made of it.
type Output = Option<Value>;

impl Marker<'_> {
    pub async fn outcome(&self) -> Result<Outcome, Unmeasured> {
        let Answered { case, reply, .. } = self.given;
        let is_whole = self.trial.as_ref().is_some_and(|trial| trial.shows_reasoning)
            && reply.tool_calls.is_empty();
        let mut output = (is_whole && reply.answer() != reply.reasoned_answer())
            .then(|| reply.reasoned_answer().into());
        for transform in case.promptfoo.iter().flat_map(|extras| &extras.transforms) {
            match Box::pin(self.transform(transform, &output)).await? {
                Ok(value) => output = Some(value),
                Err(failed) => return Ok(failed),
            }
        }
        // With a threshold, no one assertion settles anything.
        let is_early = |assertion: &&Assertion| {
            case.threshold.is_none() && assertion.expense() < Expense::Build
        };
        let (early, late): (Vec<_>, Vec<_>) = case.assertions.iter().partition(is_early);
        let mut outcome = self.group(early, None, false, &output).await?.outcome;
        if outcome.passed() && case.has_tests() {
            outcome = Box::pin(self.checks.code(case, self.given.reply.answer(), None)).await?;
        }
        if outcome.passed() && !late.is_empty() {
            outcome = self.group(late, case.threshold, false, &output).await?.outcome;
        }
        Ok(outcome)
    }

    async fn group(
        &self,
        mut assertions: Vec<&Assertion>,
        threshold: Option<f64>,
        is_scored: bool,
        output: &Output,
    ) -> Result<Mark, Unmeasured> {
        assertions.retain(|assertion| assertion.weight > 0.0);
        assertions.sort_by_key(|assertion| assertion.expense());
        let (is_scored, mut marks) = (is_scored || threshold.is_some(), Vec::new());
        for assertion in assertions {
            let mark = match (&assertion.expectation, &assertion.transform) {
                (Expectation::Plain(plain), None) => {
                    assertion::check(assertion, plain, &self.text(output), self.given)?.into()
                }
                // Boxed, so that the many trials with only plain checks stay small.
                _ => Box::pin(self.mark(assertion, is_scored, output)).await?,
            };
            let settles = !is_scored && !mark.outcome.passed();
            marks.push((mark, assertion.weight));
            if settles {
                break;
            }
        }
        Ok(Mark::of_all(marks, threshold))
    }

    async fn mark(
        &self,
        assertion: &Assertion,
        is_scored: bool,
        output: &Output,
    ) -> Result<Mark, Unmeasured> {
        let (Assertion { negated, expectation, transform, .. }, mut output) =
            (assertion, Cow::Borrowed(output));
        if let Some(transform) = transform {
            match self.transform(transform, &output).await? {
                Ok(value) => output = Cow::Owned(Some(value)),
                Err(failed) => return Ok(failed.into()),
            }
        }
        let (case, text) = (self.given.case, self.text(&output));
        Ok(match expectation {
            Expectation::Plain(plain) => {
                assertion::check(assertion, plain, &text, self.given)?.into()
            }
            Expectation::Code(check) => {
                self.checks.code(case, self.given.reply.answer(), Some(check)).await?.into()
            }
            Expectation::Command(check) => {
                match (self.checks.command(check, case, &text).await?, negated) {
                    (Outcome::Pass, true) => Outcome::fail(
                        FailureKind::Command,
                        format!("`{}` must fail", one_line(&check.line, 80)),
                    )
                    .into(),
                    (Outcome::Fail(failure), true) if failure.kind == FailureKind::Command => {
                        Outcome::Pass.into()
                    }
                    (outcome, _) => outcome.into(),
                }
            }
            Expectation::Script(own, config, threshold) => {
                let arguments = self.arguments(&output, config.as_deref())?;
                let name = own
                    .file
                    .as_ref()
                    .and_then(|file| file.file_name()?.to_str())
                    .unwrap_or(&own.code);
                script::mark(
                    self.checks.script(own, Purpose::Assertion, arguments).await?,
                    name,
                    *threshold,
                    *negated,
                )
            }
            Expectation::Judged(judged) => self.judged(judged, &text, *negated).await?,
            Expectation::Set(members, threshold) => {
                self.group(members.iter().collect(), *threshold, is_scored, &output).await?
            }
        })
    }

    fn text<'o>(&'o self, output: &'o Output) -> Cow<'o, str> {
        match output {
            None => self.given.reply.output(),
            Some(Value::String(text)) => text.into(),
            Some(other) => other.to_string().into(),
        }
    }

    async fn transform(
        &self,
        script: &Script,
        output: &Output,
    ) -> Result<Result<Value, Outcome>, Unmeasured> {
        let problem = match self
            .checks
            .script(script, Purpose::Transform, self.arguments(output, None)?)
            .await?
        {
            Ok(Value::Null) => "gave nothing".into(),
            Ok(value) => return Ok(Ok(value)),
            Err(thrown) => format!("threw {}", one_line(&thrown, 200)),
        };
        Ok(Err(Outcome::fail(FailureKind::Assertion, format!("the transform {problem}"))))
    }

    /// `output` and `context`, as promptfoo gives them.
    fn arguments(&self, output: &Output, config: Option<&Value>) -> Result<Value, Unmeasured> {
        let Answered { case, reply, settings, cost } = self.given;
        let has_schema = settings.get("body").is_some_and(|body| {
            [&body["response_format"], &body["text"]["format"]]
                .iter()
                .any(|format| format["type"] == "json_schema")
        });
        let parsed = || {
            serde_json::from_str(reply.answer())
                .ok()
                .filter(|_| reply.is_json || (has_schema && case.promptfoo.is_some()))
        };
        let own = reply.calls().or_else(parsed).unwrap_or_else(|| reply.answer().into());
        let prompt = self
            .trial
            .as_ref()
            .map(|trial| (trial.request)())
            .transpose()?
            .map(|request| request.text());
        let (vars, extras) =
            (case.variables(), case.promptfoo.as_deref().cloned().unwrap_or_default());
        let total =
            reply.input_tokens.zip(reply.output_tokens).map(|(input, output)| input + output);
        let usage = json!({"prompt": reply.input_tokens, "completion": reply.output_tokens, "total": total});
        let metadata = reply
            .metadata
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or(json!({}));
        Ok(json!([output.as_ref().unwrap_or(&own), {
            "prompt": prompt,
            "vars": vars,
            "test": {"vars": vars, "description": extras.description, "metadata": extras.metadata},
            "config": config.unwrap_or(&json!({})),
            "metadata": metadata,
            "providerResponse": {"output": own, "metadata": metadata, "tokenUsage": usage, "cost": cost, "finishReason": reply.ending()},
        }]))
    }

    async fn judged(&self, judged: &Judged, text: &str, negated: bool) -> Result<Mark, Unmeasured> {
        let Some((trial, model)) = self.trial.as_ref().zip(self.checks.bench.judges.of(judged))
        else {
            return Ok(Outcome::Pass.into());
        };
        let ask = async |request: Request, sample, refuse: &dyn Fn(&Reply) -> Option<String>| {
            let (case, digest) = ((trial.draw.case, &*self.given.case.id), request.digest());
            let ask = Ask { model, case, digest, sample, request: &|| Ok(request.clone()), refuse };
            trial.replies.get(ask, async { Ok(()) }).await
        };
        let mark = match &judged.question {
            Question::Rubric(rubric) => {
                // A judge is noisy too. One grade for a reply that repeats would count many times.
                let reply = ask(judge::request(rubric, text), trial.draw.sample, &|reply| {
                    judge::Grade::read(reply, text).err()
                })
                .await?;
                judge::Grade::read(&reply, text)
                    .map(|grade| grade.mark(rubric, judged.threshold, negated))
            }
            Question::Similar(..) if text.trim().is_empty() => {
                Ok(Mark::new(negated, negated.into(), || "the reply is empty".into()))
            }
            Question::Similar(texts, distance) => {
                let embed = async |text: &str| {
                    let request =
                        Request::new(vec![Message { role: Role::User, content: text.into() }]);
                    judge::vector(&ask(request, 0, &|reply| judge::vector(reply).err()).await?)
                        .map_err(Unmeasured::once)
                };
                let mut others = Vec::new();
                for other in texts {
                    others.push((other, embed(other).await?));
                }
                judge::similar(&embed(text).await?, &others, *distance, judged.threshold, negated)
            }
        };
        mark.map_err(Unmeasured::once)
    }
}
