//! The release archive, and trying each way to install.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_tests::Scene;

use crate::clients::only_exports_its_own;
use crate::shell::{Run, cmd, fresh, need, npm_install, python, root, target};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn run(check: bool) -> Result<()> {
    let archive = build()?;
    println!("{archive}");
    if check {
        from_the_archive(&archive)?;
        from_the_crates()?;
    }
    Ok(())
}

fn build() -> Result<Utf8PathBuf> {
    cmd!("cargo build --quiet --release --locked").run()?;
    let rustc = cmd!("rustc -vV").read()?;
    let platform = rustc.lines().find_map(|line| line.strip_prefix("host: ")).context("no host")?;
    let (dist, name) = (fresh(target("dist"))?, format!("tsuiki-{VERSION}-{platform}"));
    let place = |path: &str| {
        let path = dist.join(&name).join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path)).map(|()| path)
    };
    let copy = |from: Utf8PathBuf, folder: &str| {
        let to = place(&format!("{folder}/{}", from.file_name().unwrap_or_default()))?;
        fs::copy(&from, &to).with_context(|| format!("cannot copy {from}")).map(|_| to)
    };
    let built = |name: &str| target("release").join(name);
    let program = copy(built(&format!("tsuiki{EXE_SUFFIX}")), "bin")?;
    for folder in ["lib", "node", "python/src/tsuiki"] {
        copy(built(&format!("{DLL_PREFIX}tsuiki{DLL_SUFFIX}")), folder)?;
    }
    let archive =
        copy(built(if cfg!(target_env = "msvc") { "tsuiki.lib" } else { "libtsuiki.a" }), "lib")?;
    if cfg!(target_os = "linux") {
        hide_other_symbols(&archive)?;
    }
    for (from, to, names) in [
        ("", ".", "README.md"),
        ("crates/ffi/include", "include", "tsuiki.h"),
        ("crates/ffi/node", "node", "package.json tsuiki.js index.d.ts example.js"),
        ("crates/ffi/python", "python", "pyproject.toml example.py"),
        (
            "crates/ffi/python/src/tsuiki",
            "python/src/tsuiki",
            "__init__.py _library.py replies.py py.typed",
        ),
    ] {
        names.split(' ').try_for_each(|name| copy(root(from).join(name), to).map(drop))?;
    }
    for page in root("docs").read_dir_utf8()? {
        copy(page?.into_path(), "docs")?;
    }
    let pkg_config = format!(
        "prefix=${{pcfiledir}}/../..\n\nName: tsuiki\nDescription: Appends AI agents' reports exactly once\nVersion: {VERSION}\n\
         Cflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -ltsuiki\nLibs.private: -lpthread -ldl -lm\n"
    );
    fs::write(place("lib/pkgconfig/tsuiki.pc")?, pkg_config)?;
    for (shell, path) in [
        ("bash", "bash-completion/completions/tsuiki"),
        ("zsh", "zsh/site-functions/_tsuiki"),
        ("fish", "fish/vendor_completions.d/tsuiki.fish"),
        ("powershell", "powershell/tsuiki.ps1"),
    ] {
        fs::write(
            place(&format!("share/{path}"))?,
            cmd!("{} completions {}", program, shell).read()?,
        )?;
    }
    clap_mangen::generate_to(
        tsuiki_cli::command(),
        place("share/man/man1/tsuiki.1")?.with_file_name(""),
    )?;
    cmd!("tar -czf {}.tar.gz {}", name, name).current_dir(&dist).run()?;
    Ok(dist.join(name + ".tar.gz"))
}

/// Or a program with its own SQLite could not link the static library.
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

fn main_job(program: Utf8PathBuf) -> Result<()> {
    let scene = Scene::new(&program);
    scene.ok("run --title 'First task' -- echo 'Parser fixed.'");
    ensure!(scene.text("home/reports/default.txt").ends_with("First task\nParser fixed.\n\n"));
    // The seam for faults is not in a release build, whatever the environment says.
    scene.faulty("write=kill", "run -- echo Again.").exited(0);
    Ok(())
}

fn from_the_archive(archive: &Utf8Path) -> Result<()> {
    need("pkg-config", "pkg-config")?;
    let scene = Scene::new("");
    cmd!("tar -xzf {} --strip-components=1 -C {}", archive, scene.root).run()?;
    main_job(scene.path("bin/tsuiki"))?;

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

/// These take what is committed.
fn from_the_crates() -> Result<()> {
    let scene = Scene::new("");
    let (url, build) = (format!("file://{}", root("")), target("install"));
    let cargo = |line: &str| {
        cmd!(&format!("cargo {line}"))
            .current_dir(&scene.root)
            .env("CARGO_TARGET_DIR", &build)
            .read()
    };
    cargo(&format!("install --quiet --locked --root . --git '{url}' tsuiki-cli"))?;
    main_job(scene.path("bin/tsuiki"))?;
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
