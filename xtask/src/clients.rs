//! The C ABI from C, Node and Python, and the MCP server from the official client.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use tsuiki_tests::Scene;

use crate::shell::{Run, cmd, fresh, need, npm_install, python, root, target};

pub(crate) fn run() -> Result<()> {
    cmd!("cargo build --quiet").run()?;
    let library = target("debug/libtsuiki.so");
    c(&library)?;
    node(&library)?;

    let tools = python("clients", "mcp==2.4.* mypy==2.* ruff==0.17.*")?;
    let source = root("crates/ffi/python");
    for line in ["{}/ruff check . ../../../xtask", "{}/ruff format --check", "{}/mypy"] {
        cmd!(line, tools).current_dir(&source).run()?;
    }
    // From a copy, since the build leaves files beside its source.
    let copy = fresh(target("clients/python"))?;
    cmd!("cp -R {}/. {}", source, copy).run()?;
    cmd!("{}/pip install --quiet --disable-pip-version-check --force-reinstall {}", tools, copy)
        .run()?;
    cmd!("{}/python -m unittest -v", tools)
        .current_dir(&source)
        .env("TSUIKI_LIBRARY", &library)
        .run()?;

    let scene = Scene::new(target("debug/tsuiki"));
    scene.ok("target add a.txt --session one");
    let mut client = scene.isolated(tools.join("python"));
    client
        .args([root("xtask/workers/mcp_client.py"), target("debug/tsuiki"), scene.path("home")])
        .run()?;
    ensure!(
        scene.text("a.txt").matches("完了").count() == 2,
        "each style's report should be in the file once"
    );
    Ok(())
}

fn c(library: &Utf8Path) -> Result<()> {
    need("valgrind", "valgrind")?;
    let (folder, lib) = (fresh(target("clients/c"))?, target("debug"));
    let flags = "-std=c11 -g -Wall -Wextra -Wpedantic -Werror -pthread -Icrates/ffi/include";
    cmd!("cc crates/ffi/c/test.c -L{} -Wl,-rpath,{} -ltsuiki -o {}/test", lib, lib, folder)
        .args(flags.split(' '))
        .run()?;
    let valgrind = "valgrind --quiet --leak-check=full --errors-for-leak-kinds=definite,indirect,possible --error-exitcode=9 ./test";
    cmd!(valgrind).current_dir(folder).run()?;
    only_exports_its_own(
        &cmd!("nm --dynamic --defined-only --format=just-symbols {}", library).read()?,
    )
}

pub(crate) fn only_exports_its_own(symbols: &str) -> Result<()> {
    let others: Vec<_> =
        symbols.lines().filter(|name| !name.starts_with("tsuiki_")).take(9).collect();
    ensure!(others.is_empty() && !symbols.is_empty(), "libtsuiki also exports {others:?}");
    Ok(())
}

/// The tests run against the packed package, as installed in another project.
fn node(library: &Utf8Path) -> Result<()> {
    let (source, project) = (root("crates/ffi/node"), fresh(target("clients/node"))?);
    npm_install(&source, &[])?;
    cmd!("npm run --silent lint").current_dir(&source).run()?;
    let package =
        cmd!("npm pack --silent --pack-destination {}", project).current_dir(&source).read()?;
    std::fs::write(project.join("package.json"), r#"{"type":"module"}"#)?;
    npm_install(&project, &[project.join(package.trim()).as_str()])?;
    cmd!("cp test.js example.js {}", project).current_dir(&source).run()?;
    cmd!("node --test --test-reporter=spec test.js")
        .current_dir(&project)
        .env("TSUIKI_LIBRARY", library)
        .run()
}
