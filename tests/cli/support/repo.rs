//! A scratch git repository with a prompt under pcr, and a model that follows the prompt's words.

use std::ops::Deref;

use super::{Answer, Project, Ran, Server};

pub const PROMPT: &str = "You answer billing questions.\n\n- Be polite.\n- Never guess a price.\n\nReply in plain text.\n";
pub const REFUSED: &str = "Prompt change without green gate.";
pub const ENTRY: &str = "[[prompt]]\nname = 'bot'\nfile = 'prompt.txt'\ncases = 'cases.json'\n";

pub struct Repo {
    project: Project,
    pub server: Server,
}

impl Deref for Repo {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Repo {
    /// On `main`, with the hooks installed. The model fails a case that the prompt says to break.
    pub fn new(cases: usize, config: &str) -> Self {
        Self::with(cases, &format!("{ENTRY}{config}"), |_| {})
    }

    pub fn with(cases: usize, config: &str, prepare: impl FnOnce(&Project)) -> Self {
        let server = Server::start(|call| {
            Answer::good_if(!call.system.contains(&format!("Break {}.", call.user)))
        });
        let repo = Self { project: Project::served_by(&server, config), server };
        repo.text_cases(cases).write("prompt.txt", PROMPT).write(".gitignore", "/home\n/scratch\n");
        repo.write(
            "home/.gitconfig",
            "[user]\nname = Author\nemail = author@example.com\n[pull]\nrebase = false\n",
        );
        prepare(&repo);
        repo.ok("git init -q -b main; git add -A; git commit -qm start; pcr hook install");
        repo
    }
}

impl Project {
    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.sh(script).exits(0)
    }

    /// The hooks must refuse the script's last command, and leave `main` where it was.
    #[track_caller]
    pub fn refused(&self, script: &str) -> Ran {
        let before = self.ok("git rev-parse main").stdout;
        let ran = self.sh(script).says(REFUSED);
        assert_ne!(ran.code, Some(0));
        assert_eq!(self.ok("git rev-parse main").stdout, before);
        ran
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        assert!(self.read(file).contains(from), "no {from:?} in {file}");
        self.write(file, self.read(file).replace(from, to));
        self
    }

    pub fn approve_as(&self, person: &str, flags: &str) -> Ran {
        self.sh(&format!("GIT_AUTHOR_EMAIL={person}@example.com pcr approve -m 'Read it.' {flags}"))
    }

    /// Takes the edit in the work tree through the whole review, and commits it.
    #[track_caller]
    pub fn land(&self, intent: &str) -> &Self {
        self.ok(&format!("pcr open '{intent}' --rollback-plan 'Run pcr rollback.'; pcr gate"));
        self.approve_as("first", "").exits(0);
        self.approve_as("second", "").exits(0);
        self.ok("pcr verify; git add -A; git commit -qm edit");
        self
    }

    pub fn is_clean(&self) -> bool {
        self.ok("git status --porcelain").stdout.is_empty()
    }
}
