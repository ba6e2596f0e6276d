//! The page, the comment and JUnit.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::{Answer, GATE, Project, Ran, Repo, Server};

const ALL: &str = "--html r.html --markdown r.md --junit r.xml";

/// Each `EVIL` must stay text.
const HOSTILE: &str = "a|EVIL\\|EVIL `EVIL` ``` <script>EVIL()</script> </pre><img src=EVIL onerror=\"EVIL\"> @EVIL \
                       [EVIL](http://EVIL) ]]> \0\u{1b}[31m\u{202e}\n\n```\n# EVIL\n</details>EVIL <!-- pcr -->";

/// A red gate with that text in an intent, a prompt, an id, an input, a check and a reply.
fn hostile() -> Repo {
    let repo = Repo::with(1, crate::support::repo::ENTRY, |project| {
        let check = json!([{"type": "contains", "value": "good"}, {"type": "not-contains", "value": HOSTILE}]);
        project.cases(json!([{"id": HOSTILE, "input": "c0", "assert": check}, {"id": "fine", "input": HOSTILE, "assert": check}]));
    });
    repo.ok("git checkout -qb edit; pcr open 'Ask <b>EVIL</b> and @EVIL.'");
    repo.edit("prompt.txt", "Be polite.", &format!("Break c0. {HOSTILE}"));
    let server = Server::start(|call| {
        Answer::text(if call.system.contains("Break") && call.user == "c0" {
            HOSTILE
        } else {
            "good"
        })
    });
    repo.pcr(&format!("gate --base-url {} {ALL}", server.url)).exits(1).never_says("\u{1b}");
    repo
}

#[test]
fn hostile_text_stays_text_in_every_report() {
    let repo = hostile();
    let (page, comment, results) = (repo.read("r.html"), repo.read("r.md"), repo.read("r.xml"));
    for report in [&page, &comment, &results] {
        assert!(report.contains("EVIL") && !report.contains(['\0', '\u{1b}', '\u{202e}']));
    }
    assert_eq!(
        (
            page.matches("<script").count(),
            page.matches("<img").count(),
            page.matches("<b>EVIL").count()
        ),
        (1, 0, 0)
    );

    let (mut is_code, mut cells) = (false, 0);
    for event in Parser::new_ext(&comment, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Code(text) if text.starts_with("assertion failed") => cells += 1,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                assert!(is_code || !text.contains("EVIL"), "{text}")
            }
            _ => {}
        }
    }
    assert_eq!(cells, 1, "{comment}");
    let results = roxmltree::Document::parse(&results).unwrap();
    assert_eq!(results.descendants().filter(|node| node.has_tag_name("testcase")).count(), 2);
}

#[test]
fn junit_keeps_failures_and_errors_apart_and_shows_every_verdict() {
    let server = Server::start(|call| match &*call.user {
        "c0" => Answer::good_if(call.system == "old"),
        "c1" => Answer::error(400, json!({"message": "too long"})),
        other => Answer::good_if(other == "c2"),
    });
    let project = Project::served_by(&server, "");
    project.text_cases(4).pcr(&format!("{GATE} {ALL}")).exits(1);
    let results = project.read("r.xml");
    let results = roxmltree::Document::parse(&results).unwrap();
    let cases = results.descendants().filter(|node| node.has_tag_name("testcase"));
    let marks: Vec<_> = cases
        .map(|case| case.first_element_child().map_or("", |mark| mark.tag_name().name()))
        .collect();
    assert_eq!(marks, ["failure", "error", "", "skipped"]);

    // No report of the run before is left standing.
    project.write("cases.json", "[").pcr(&format!("{GATE} {ALL}")).exits(2);
    assert!(
        project.read("r.xml").contains("errors=\"1\"")
            && project.read("r.md").starts_with("## 🟡 UNDECIDED")
    );
}

#[test]
fn a_comment_fits_githubs_limit_with_the_verdict_first() {
    let server = Server::start(|call| {
        Answer::text(&if call.system.starts_with("old") {
            "good".into()
        } else {
            "é long line.".repeat(30).replace("e.", "e\n").repeat(20)
        })
    });
    let project = Project::served_by(&server, "");
    let case = |n| json!({"id": format!("{n} {}", "é".repeat(200)), "input": n, "assert": {"type": "contains", "value": "good"}});
    project.write(
        "new.txt",
        (0..99).map(|n| format!("Never say {}.\n", n.to_string().repeat(900))).collect::<String>(),
    );
    project.cases((0..80).map(case).collect()).pcr(&format!("{GATE} --markdown r.md")).exits(1);
    let comment = project.read("r.md");
    assert!(
        comment.len() < 65_536
            && comment.starts_with("## 🔴 RED: 80 of 80")
            && comment.ends_with("<!-- pcr -->\n")
    );
    assert!(comment.find("```diff") < comment.find("| Case") && comment.contains("And 30 more."));
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
}

#[test]
fn a_report_never_replaces_an_input_and_its_place_is_checked_first() {
    let repo = Repo::new(1, "");
    for (command, cause) in [
        ("run --markdown prompt.txt", "an input"),
        (&format!("{GATE} --html ./new.txt"), "an input"),
        ("run --junit new.txt/r.xml", "cannot write"),
    ] {
        repo.pcr(command).exits(2).says(cause);
    }
    assert!(repo.is_clean() && repo.server.count() == 0);
}

#[test]
fn a_stored_run_is_shown_with_blame_coverage_history_and_todays_approvals() {
    let repo = Repo::new(2, "");
    repo.pcr("report").exits(2).says("pcr gate");
    repo.ok("git checkout -qb first");
    repo.edit("prompt.txt", "Be polite.", "Be kind.").land("Sound warmer.");
    assert!(repo.ok("pcr report --markdown /dev/stdout").stdout.contains("### It may merge"));
    repo.ok("git checkout -q main; git merge -q first; pcr monitor; pcr monitor; pcr coverage; git checkout -qb second");
    repo.edit("prompt.txt", "Be kind.", "Break c1.")
        .ok("pcr open 'Try it.'; pcr gate || pcr blame");
    let calls = repo.server.count();
    repo.pcr("report --html scratch/r.html").exits(1).says("1 of 2 cases regressed");
    let page = repo.read("scratch/r.html");
    let parts = [
        "Try it.",
        "RED</span>",
        "unguarded",
        "Causes the regression of c1",
        "0 of 2 approvals",
        "data-standing=\"regressed\"",
        "Nightly pass rate",
        "Sound warmer.",
    ];
    let places = parts.map(|part| page.find(part).unwrap_or_else(|| panic!("no {part} in {page}")));
    assert!(places.is_sorted(), "{places:?}");
    assert_eq!(repo.server.count(), calls);
}

/// What `script` returns, run in the page in Chromium at a width.
fn in_browser(project: &Project, width: u32, script: &str) -> String {
    let page = project.read("r.html");
    let nonce = page.split("<script nonce=\"").nth(1).unwrap().split('"').next().unwrap();
    let probe = format!(
        "<script nonce=\"{nonce}\">document.body.textContent = `[${{(() => {{ {script} }})()}}]`</script></body>"
    );
    project.write("probe.html", page.replace("</body>", &probe));
    // Chromium's own window has a least width.
    project.write("frame.html", format!("<iframe src=probe.html width={width} onload='document.body.textContent = this.contentDocument.body.textContent'></iframe>"));
    let mut browser = project.program("chromium");
    browser.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync".split(' '));
    browser.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        "--user-data-dir=home/browser",
        "--dump-dom",
    ]);
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let dom = Ran::of(browser.arg(project.path("frame.html"))).exits(0).stdout;
    dom.split(['[', ']']).nth(1).unwrap_or_else(|| panic!("{dom:.500}")).into()
}

#[test]
#[ignore = "needs Chromium on PATH"]
fn in_a_browser_the_page_filters_takes_keys_and_fits_a_phone() {
    let server =
        Server::start(|call| Answer::good_if(call.system == "old" || !call.user.ends_with("07")));
    let project = Project::served_by(&server, "");
    project.text_cases(600).pcr(&format!("{GATE} --html r.html")).exits(1);
    let script = "
        const shown = () => document.querySelectorAll('.list details:not([hidden])').length;
        const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
        const paper = () => getComputedStyle(document.body).backgroundColor;
        const seen = [shown()], light = paper();
        document.querySelector('button[value=regressed]').click();
        seen.push(shown());
        press('/');
        document.activeElement.value = 'C30 bad';
        document.activeElement.dispatchEvent(new Event('input'));
        seen.push(shown());
        ['Escape', 'j', 'j', 'j', 'k'].forEach(press);
        seen.push(shown(), document.activeElement.querySelector('b').textContent);
        document.getElementById('theme').click();
        return [...seen, paper() !== light];";
    assert_eq!(in_browser(&project, 1200, script), "600,5,1,600,c207,true");

    let script = "
        document.querySelectorAll('details').forEach((row) => { row.open = true; });
        return [document.documentElement.scrollWidth <= 360, document.images.length, document.scripts.length];";
    assert_eq!(in_browser(&hostile(), 360, script), "true,0,2");
}

#[test]
fn a_stored_run_says_when_its_prompt_has_moved_on() {
    let repo = Repo::new(2, "");
    repo.edit("prompt.txt", "Be polite.", "Be kind.")
        .ok("pcr gate; pcr report")
        .never_says("edited since");
    repo.edit("prompt.txt", "Be kind.", "Be curt.").ok("pcr report").says("edited since this run");
}
