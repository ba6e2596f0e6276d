//! What confined code may read: the system's and the toolchain's own files, and nothing of the user's.

use std::path::{Path, PathBuf};

use super::{Policy, Role};

/// Only parts of these are opened, as containers keep projects in places like `/usr/src/app`.
const PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
const PARTS: [&str; 8] =
    ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "pyvenv.cfg"];

const SYSTEM: &[&str] = &[
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/usr/share/zoneinfo",
    "/usr/share/locale",
    "/sys/devices/system/cpu",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/nix/store",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/Library/Developer",
    "/Applications/Xcode.app",
    "/opt/homebrew/Cellar",
    "/usr/local/Cellar",
    "/private/var/db/dyld",
    "/private/var/select",
];

/// What build tools and interpreters read beside that.
const FOR_BUILDS: &[&str] = &[
    "/usr/share",
    "/usr/local/share",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/ssl/openssl.cnf",
    "/proc/cpuinfo",
    "/proc/meminfo",
];

/// A folder with one of these is a compiler's installation, not just a folder with a `bin`.
const TOOLCHAIN_MARKS: [&str; 5] =
    ["lib/gcc", "lib64/gcc", "libexec/gcc", "lib/clang", "lib64/clang"];

/// A folder with one of these holds a JDK or Go and nothing else, so it is opened whole.
const RUNTIME_MARKS: [&str; 2] = ["lib/jrt-fs.jar", "pkg/tool"];

pub fn readable(policy: &Policy, tools: &[&Path], role: Role) -> Vec<PathBuf> {
    let tools: Vec<_> = tools.iter().filter_map(|tool| tool.canonicalize().ok()).collect();
    let installations = tools.iter().filter_map(|tool| tool.parent()?.parent());
    let runtimes = installations
        .clone()
        .filter(|root| RUNTIME_MARKS.iter().any(|mark| root.join(mark).exists()));
    let installations =
        installations.filter(|root| TOOLCHAIN_MARKS.iter().any(|mark| root.join(mark).exists()));

    let by_role = if role == Role::Build { FOR_BUILDS } else { &[] };
    let mut wanted: Vec<_> = SYSTEM.iter().chain(by_role).map(PathBuf::from).collect();
    wanted.extend(
        runtimes.filter(|root| !PREFIXES.iter().any(|prefix| root == prefix)).map(Path::to_owned),
    );
    // Debian keeps a part of each JDK there.
    let is_java =
        |path: &PathBuf| role == Role::Build && path.to_string_lossy().starts_with("/etc/java");
    wanted.extend(children("/etc".as_ref()).filter(is_java));
    let named = policy.installations.iter().map(PathBuf::as_path);
    for prefix in PREFIXES.iter().map(Path::new).chain(installations).chain(named) {
        // A folder named for the target holds a cross or conda compiler's system root.
        let is_part = |name: &str| PARTS.contains(&name) || name.contains("-linux");
        wanted.extend(
            children(prefix).filter(|path| {
                path.file_name().is_some_and(|name| is_part(&name.to_string_lossy()))
            }),
        );
    }
    let real = |paths: &[PathBuf]| {
        paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>()
    };
    let private = real(&policy.private);
    let mut paths: Vec<_> =
        real(&wanted).into_iter().flat_map(|path| around(path, &private)).collect();
    paths.extend(tools.into_iter().chain(real(&policy.readable)));
    paths.sort();
    paths.dedup();
    paths
}

/// Access can only be granted, so a folder that holds a private one is opened piece by piece.
fn around(path: PathBuf, private: &[PathBuf]) -> Vec<PathBuf> {
    if private.contains(&path) {
        Vec::new()
    } else if private.iter().any(|closed| closed.starts_with(&path)) {
        children(&path)
            .filter(|child| !child.is_symlink())
            .flat_map(|child| around(child, private))
            .collect()
    } else {
        vec![path]
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Limits;

    #[test]
    fn a_toolchain_at_home_is_open_and_a_project_inside_it_is_not() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path().canonicalize().unwrap();
        for folder in
            ["gcc/bin/g++", "gcc/lib/gcc", "gcc/lib/app", "gcc/share", "notes/bin/g++", "notes/lib"]
        {
            std::fs::create_dir_all(home.join(folder)).unwrap();
        }
        let private = vec![home.clone(), home.join("gcc/lib/app")];
        let policy = Policy {
            confined: true,
            private,
            readable: Vec::new(),
            installations: Vec::new(),
            limits: Limits::PROGRAM,
        };
        let paths = readable(
            &policy,
            &[&home.join("gcc/bin/g++"), &home.join("notes/bin/g++")],
            Role::Compiler,
        );
        let at_home: Vec<_> =
            paths.iter().filter_map(|path| path.strip_prefix(&home).ok()?.to_str()).collect();
        assert_eq!(at_home, ["gcc/bin", "gcc/bin/g++", "gcc/lib/gcc", "notes/bin/g++"]);
    }
}
