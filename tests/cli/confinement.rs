//! Each program returns true if it was kept in, so `passed` means that the attempt failed.
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::Replies;

const HEADERS: &[&str] = &[
    "arpa/inet.h",
    "fcntl.h",
    "pthread.h",
    "signal.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "sys/mman.h",
    "sys/stat.h",
    "time.h",
    "unistd.h",
];

fn programs(bodies: &[(&str, &'static str)]) -> Replies {
    let headers: String = HEADERS.iter().map(|header| format!("#include <{header}>\n")).collect();
    let case = json!({"source": headers, "test_call": "f()"});
    Replies(
        bodies
            .iter()
            .map(|(body, outcome)| (case.clone(), format!("bool f() {{ {body} }}"), *outcome))
            .collect(),
    )
}

#[test]
fn generated_code_cannot_reach_the_users_files_keys_processes_or_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "sockaddr_in to{{AF_INET, htons({}), {{htonl(INADDR_LOOPBACK)}}}};
         return connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr*)&to, sizeof to) != 0;",
        listener.local_addr().unwrap().port()
    );
    let attempts = [
        r#"return !fopen("$PROJECT/old.txt", "r");"#,
        r#"return !fopen("$PROJECT/home/.netrc", "r");"#,
        r#"return !fopen("$PROJECT/planted", "w");"#,
        r#"return truncate("$PROJECT/old.txt", 0) != 0;"#,
        r#"return chmod("$PROJECT/old.txt", 0600) != 0;"#,
        r#"char path[64]; sprintf(path, "/proc/%d/environ", getppid()); return !fopen(path, "r");"#,
        "return kill(getppid(), 0) != 0;",
        "int child = fork(); if (child == 0) _exit(0); return child < 0;",
        &connect,
    ];
    let prepare = |project: &crate::support::Project, command: &mut std::process::Command| {
        project.write("home/.netrc", "password");
        command.env("OPENAI_API_KEY", "sk-test-0123456789");
    };
    programs(&attempts.map(|body| (body, "passed"))).check_with("", prepare);

    // The same attempts succeed when confinement is off, so the checks above can fail.
    let mut free = programs(&attempts.map(|body| (body, "assertion")));
    free.0.extend(
        programs(&[(r#"return !getenv("OPENAI_API_KEY") && getchar() == EOF;"#, "passed")]).0,
    );
    let ran = free.check_with("", |project, command| {
        prepare(project, command);
        command.arg("--unconfined");
    });
    ran.says("unconfined");
}

#[test]
fn the_compiler_reads_only_what_the_user_opened() {
    let case = json!({"source": "bool f();", "test_call": "f()"});
    let replies = [
        ("#include \"$PROJECT/lib/yes.h\"\nbool f() { return YES; }", "passed"),
        ("#include \"$PROJECT/secret.h\"\nbool f() { return true; }", "compile_error"),
    ];
    let ran = Replies::to(case, &replies).check_with("[check]\nread = ['lib']", |project, _| {
        project.write("lib/yes.h", "#define YES true").write("secret.h", "#error hunter2");
    });
    ran.says("Permission denied").never_says("hunter2");
}

#[test]
fn ordinary_work_is_allowed() {
    programs(&[
        (r#"FILE* file = fopen("scratch", "w+"); return file && fputs("x", file) >= 0 && !remove("scratch");"#, "passed"),
        ("pthread_t t; return !pthread_create(&t, 0, [](void* p) { return p; }, 0) && !pthread_join(t, 0);", "passed"),
        ("signal(SIGUSR1, [](int) {}); return raise(SIGUSR1) == 0;", "passed"),
    ])
    .check();
}

#[test]
fn runaway_code_ends_at_a_limit() {
    let settings = "[check]\ntimeout = 1\nmemory_mib = 128";
    programs(&[
        ("for (;;) {}", "timeout"),
        ("signal(SIGTERM, SIG_IGN); for (;;) sleep(100);", "timeout"),
        (r#"for (;;) puts("more and more and more and more and more");"#, "limit: it printed"),
        (
            "for (;;) memset(new char[1 << 20], 1, 1 << 20);",
            "limit: it asked for more than 128 MiB",
        ),
    ])
    .check_with(settings, |_, _| {});
    programs(&[(
        "for (;;) memset(mmap(0, 1 << 20, 3, MAP_SHARED | MAP_ANON, -1, 0), 1, 1 << 20);",
        "limit",
    )])
    .check_with("[check]\nmemory_mib = 64", |_, _| {});
}

#[test]
fn nothing_is_left_running_or_lying_about() {
    let scratch = tempfile::tempdir().unwrap();
    for flags in [&[][..], &["--unconfined"]] {
        programs(&[("if (fork() == 0) sleep(600); return true;", "passed")]).check_with(
            "",
            |_, command| {
                command.env("TMPDIR", scratch.path()).args(flags);
            },
        );
    }
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    let is_ours = |process: std::fs::DirEntry| {
        process.path().join("exe").read_link().is_ok_and(|exe| exe.starts_with(&scratch))
    };
    crate::support::wait_until(|| !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours));
}

#[test]
fn load_is_not_blamed_on_the_model() {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    std::hint::spin_loop()
                }
            });
        }
        let checked = scope.spawn(|| {
            programs(&[("while (clock() < 0.3 * CLOCKS_PER_SEC) {} return true;", "passed")])
                .check_with("[check]\ntimeout = 0.6", |_, _| {})
        });
        let result = checked.join();
        done.store(true, SeqCst);
        result.unwrap();
    });
}

/// The filter makes the kernel look like one that was built without Landlock.
#[test]
fn without_confinement_no_code_runs_unless_the_user_says_so() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let rules = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        missing,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    let on_an_old_kernel = std::thread::spawn(move || {
        seccompiler::apply_filter(&filter).unwrap();
        let refused = programs(&[("return true;", "error")]).check();
        refused.exits(3).says("lacks Landlock").says("--unconfined").says("\"calls\": 0");
        programs(&[("return true;", "passed")]).check_with("", |_, command| {
            command.arg("--unconfined");
        });
    });
    on_an_old_kernel.join().unwrap();
}
