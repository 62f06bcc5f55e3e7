//! The release archive, and trying each way to install.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_tests::Scene;

use crate::clients::only_exports_its_own;
use crate::shell::{Run, cmd, fresh, need, npm_install, python, root, target};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Builds the archive, then tries each way to install.
pub(crate) fn check() -> Result<()> {
    install_from_archive(&build()?)?;
    install_from_crates()
}

/// Builds the archive, and prints and returns its path.
pub(crate) fn build() -> Result<Utf8PathBuf> {
    cmd!("cargo build --quiet --release --locked").run()?;
    let rustc = cmd!("rustc -vV").read()?;
    let platform = rustc.lines().find_map(|line| line.strip_prefix("host: ")).context("no host")?;
    let dist = fresh(target("dist"))?;
    let name = format!("tsuiki-{VERSION}-{platform}");
    let top = dist.join(&name);

    add_command(&top)?;
    add_libraries(&top)?;
    add_wrappers(&top)?;
    copy_into(&top, &root("README.md"))?;
    for page in root("docs").read_dir_utf8()? {
        copy_into(&top.join("docs"), page?.path())?;
    }

    cmd!("tar -czf {}.tar.gz {}", name, name).current_dir(&dist).run()?;
    let archive = dist.join(name + ".tar.gz");
    println!("{archive}");
    Ok(archive)
}

/// The command, its shell completions and its manual pages.
fn add_command(top: &Utf8Path) -> Result<()> {
    let program = copy_into(&top.join("bin"), &target(&format!("release/tsuiki{EXE_SUFFIX}")))?;
    for (shell, path) in [
        ("bash", "share/bash-completion/completions/tsuiki"),
        ("zsh", "share/zsh/site-functions/_tsuiki"),
        ("fish", "share/fish/vendor_completions.d/tsuiki.fish"),
        ("powershell", "share/powershell/tsuiki.ps1"),
    ] {
        write(&top.join(path), &cmd!("{} completions {}", program, shell).read()?)?;
    }
    let manual = top.join("share/man/man1");
    fs::create_dir_all(&manual)?;
    Ok(clap_mangen::generate_to(tsuiki_cli::command(), manual)?)
}

/// The shared and the static library, with the header and the pkg-config file.
fn add_libraries(top: &Utf8Path) -> Result<()> {
    copy_into(&top.join("lib"), &shared_library())?;
    let name = if cfg!(target_env = "msvc") { "tsuiki.lib" } else { "libtsuiki.a" };
    let static_library = copy_into(&top.join("lib"), &target("release").join(name))?;
    if cfg!(target_os = "linux") {
        hide_other_symbols(&static_library)?;
    }
    copy_into(&top.join("include"), &root("crates/ffi/include/tsuiki.h"))?;
    let pkg_config = format!(
        "prefix=${{pcfiledir}}/../..\n\nName: tsuiki\nDescription: Appends AI agents' reports exactly once\nVersion: {VERSION}\n\
         Cflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -ltsuiki\nLibs.private: -lpthread -ldl -lm\n"
    );
    write(&top.join("lib/pkgconfig/tsuiki.pc"), &pkg_config)
}

/// The Node and Python packages, each with its own copy of the shared library.
fn add_wrappers(top: &Utf8Path) -> Result<()> {
    for (folder, names) in [
        ("node", "package.json tsuiki.js index.d.ts example.js"),
        ("python", "pyproject.toml example.py"),
        ("python/src/tsuiki", "__init__.py _library.py replies.py py.typed"),
    ] {
        for name in names.split(' ') {
            copy_into(&top.join(folder), &root("crates/ffi").join(folder).join(name))?;
        }
    }
    for folder in ["node", "python/src/tsuiki"] {
        copy_into(&top.join(folder), &shared_library())?;
    }
    Ok(())
}

fn shared_library() -> Utf8PathBuf {
    target(&format!("release/{DLL_PREFIX}tsuiki{DLL_SUFFIX}"))
}

/// Copies `file` into `folder`, which it creates, and returns the copy's path.
fn copy_into(folder: &Utf8Path, file: &Utf8Path) -> Result<Utf8PathBuf> {
    fs::create_dir_all(folder)?;
    let copy = folder.join(file.file_name().context("no file name")?);
    fs::copy(file, &copy).with_context(|| format!("cannot copy {file}"))?;
    Ok(copy)
}

/// Writes a file, creating its folders.
fn write(path: &Utf8Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(fs::write(path, text)?)
}

/// Leaves only `tsuiki_*` global in the static library. Otherwise its SQLite would clash with
/// that of a program that has its own.
fn hide_other_symbols(archive: &Utf8Path) -> Result<()> {
    need("objcopy", "binutils")?;
    let object = archive.with_extension("o");
    let exports =
        cmd!("nm --dynamic --defined-only --format=just-symbols {}", archive.with_extension("so"))
            .read()?;
    let roots = exports.lines().map(|name| format!("--undefined={name}"));
    cmd!("ld -r --gc-sections --force-group-allocation -o {}", object)
        .args(roots)
        .arg(archive)
        .run()?;
    cmd!(
        "objcopy --strip-debug -R .llvmbc -R .llvmcmd --wildcard --keep-global-symbol=tsuiki_* {}",
        object
    )
    .run()?;
    only_exports_its_own(
        &cmd!("nm --extern-only --defined-only --format=just-symbols {}", object).read()?,
    )?;
    fs::remove_file(archive)?;
    cmd!("ar rcs {} {}", archive, object).run()?;
    Ok(fs::remove_file(object)?)
}

fn try_command(program: Utf8PathBuf) -> Result<()> {
    let scene = Scene::new(&program);
    scene.ok("run --title 'First task' -- echo 'Parser fixed.'");
    ensure!(scene.text("home/reports/default.txt").ends_with("First task\nParser fixed.\n\n"));
    // Fault injection is not in a release build, whatever the environment says.
    scene.faulty("write=kill", "run -- echo Again.").exited(0);
    Ok(())
}

fn install_from_archive(archive: &Utf8Path) -> Result<()> {
    need("pkg-config", "pkg-config")?;
    let scene = Scene::new("");
    cmd!("tar -xzf {} --strip-components=1 -C {}", archive, scene.root).run()?;
    try_command(scene.path("bin/tsuiki"))?;

    let flags =
        cmd!("pkg-config --static --cflags --libs {}", scene.path("lib/pkgconfig/tsuiki.pc"))
            .read()?;
    for (name, library) in [("shared", "-ltsuiki"), ("static", "-l:libtsuiki.a")] {
        let folder = fresh(scene.path(name))?;
        cmd!("cc crates/ffi/c/test.c -o {}/test", folder)
            .args(flags.replace("-ltsuiki", library).split_whitespace())
            .run()?;
        cmd!("{}/test", folder)
            .current_dir(&folder)
            .env("LD_LIBRARY_PATH", scene.path("lib"))
            .run()?;
    }
    scene.write("project/example.mjs", scene.bytes("node/example.js"));
    npm_install(&scene.path("project"), &["--install-links", scene.path("node").as_str()])?;
    scene
        .isolated("node")
        .arg("project/example.mjs")
        .env("TSUIKI_HOME", scene.path("node-home"))
        .run()?;
    let tools = python("dist", &format!("--force-reinstall {}", scene.path("python")))?;
    scene.isolated(tools.join("python")).arg("python/example.py").run()?;
    for home in ["node-home", "home"] {
        ensure!(scene.text(&format!("{home}/reports/default.txt")).matches(": done.").count() == 2);
    }
    println!("the archive: the command, C, Node and Python work");
    Ok(())
}

/// Installing from git sees only what is committed.
fn install_from_crates() -> Result<()> {
    let scene = Scene::new("");
    let (url, build) = (format!("file://{}", root("")), target(""));
    let cargo = |line: &str| {
        cmd!(&format!("cargo {line}"))
            .current_dir(&scene.root)
            .env("CARGO_TARGET_DIR", &build)
            .read()
    };
    // The archive has tried an optimized build, and this one can reuse the tests' dependencies.
    cargo(&format!("install --quiet --locked --debug --root . --git '{url}' tsuiki-cli"))?;
    try_command(scene.path("bin/tsuiki"))?;
    println!("cargo install --git: the command works");

    let manifest = "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\n";
    scene.write("Cargo.toml", format!("{manifest}tsuiki-append.git = '{url}'\n"));
    scene.write("src/main.rs", fs::read(root("crates/append/examples/append.rs"))?);
    cargo("build --quiet")?;
    ensure!(!cargo("tree --target all")?.contains("sqlite"), "tsuiki-append pulls in SQLite");
    println!("tsuiki-append alone: builds without SQLite");

    cmd!("cargo package --quiet --workspace --allow-dirty").run()?;
    println!("cargo package --workspace: ok");
    Ok(())
}
