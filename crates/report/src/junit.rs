//! `--junit`. What blocks is a failure, and what was not measured is an error.

use pcr_core::result::{CaseResult, RunResult};
use pcr_core::verdict::{Status, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::wording::{self, visible};

pub fn render(result: &RunResult) -> String {
    let mut report = Report::new("pcr");
    report.set_time(std::time::Duration::from_secs_f64(result.spent.seconds.max(0.0)));
    for prompt in &result.prompts {
        let mut suite = TestSuite::new(visible(&prompt.name));
        for case in &prompt.cases {
            let mut test = TestCase::new(visible(&case.id), status(case));
            test.set_classname(visible(&prompt.name));
            suite.add_test_case(test);
        }
        report.add_test_suite(suite);
    }
    // A verdict that no one case accounts for must show in the tab too.
    let unexplained = match result.verdict {
        Verdict::Red if report.failures == 0 => Some(NonSuccessKind::Failure),
        Verdict::Undecided if report.errors == 0 => Some(NonSuccessKind::Error),
        _ => None,
    };
    if let Some(mut status) = unexplained.map(TestCaseStatus::non_success) {
        status
            .set_message(visible(&wording::headline(result).1))
            .set_description(visible(&result.doubts.join("\n")));
        let mut suite = TestSuite::new("pcr");
        suite.add_test_case(TestCase::new("verdict", status));
        report.add_test_suite(suite);
    }
    report.to_string().expect("it writes to memory")
}

fn status(case: &CaseResult) -> TestCaseStatus {
    let mut status = match case.status {
        _ if case.blocks() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Failing | Status::Unconfirmed | Status::Regressed => TestCaseStatus::skipped(),
        _ => return TestCaseStatus::success(),
    };
    let printed = case
        .failure
        .iter()
        .map(|failure| &*failure.output)
        .chain(case.diff.iter().map(|diff| &*diff.lines));
    let details: Vec<_> = printed.filter(|text| !text.is_empty()).collect();
    let (_, standing) = wording::standing(case);
    status.set_type(standing).set_description(visible(&details.join("\n\n")));
    status.set_message(visible(&format!(
        "{standing} ({}): {}",
        wording::counts(case),
        wording::reason(case)
    )));
    status
}
