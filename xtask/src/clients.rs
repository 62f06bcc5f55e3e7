//! The C ABI from C, Node and Python, and the MCP server from the official client.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use tsuiki_tests::Scene;

use crate::shell::{Run, build_programs, cmd, fresh, need, npm_install, python, root, target};

/// The shared library, as `cargo build` leaves it.
const LIBRARY: &str = "debug/libtsuiki.so";

pub(crate) fn run() -> Result<()> {
    build_programs()?;
    let ffi = root("crates/ffi");
    check_c(&ffi)?;
    check_node(&ffi)?;
    let tools = python("clients", "mcp==2.4.* mypy==2.* ruff==0.17.*")?;
    check_python(&ffi, &tools)?;
    check_mcp(&tools)
}

fn check_c(ffi: &Utf8Path) -> Result<()> {
    need("valgrind", "valgrind")?;
    let folder = fresh(target("clients/c"))?;
    build_c_test(ffi, &folder)?;
    cmd!("valgrind --quiet --leak-check=full --error-exitcode=9")
        .arg(format!("--suppressions={ffi}/c/valgrind.supp"))
        .args(["--errors-for-leak-kinds=definite,indirect,possible", "./test"])
        .current_dir(folder)
        .run()?;
    let exports =
        cmd!("nm --dynamic --defined-only --format=just-symbols {}", target(LIBRARY)).read()?;
    only_exports_its_own(&exports)
}

/// Builds `folder/test` from the C test and the header in `ffi`, linked to today's library.
pub(crate) fn build_c_test(ffi: &Utf8Path, folder: &Utf8Path) -> Result<()> {
    let lib = target("debug");
    let flags = "-std=c11 -g -Wall -Wextra -Wpedantic -Werror -pthread";
    cmd!("cc c/test.c -Iinclude -L{} -Wl,-rpath,{} -ltsuiki -o {}/test", lib, lib, folder)
        .args(flags.split(' '))
        .current_dir(ffi)
        .run()
}

pub(crate) fn only_exports_its_own(symbols: &str) -> Result<()> {
    let others: Vec<_> =
        symbols.lines().filter(|name| !name.starts_with("tsuiki_")).take(9).collect();
    ensure!(others.is_empty() && !symbols.is_empty(), "libtsuiki also exports {others:?}");
    Ok(())
}

fn check_node(ffi: &Utf8Path) -> Result<()> {
    let source = ffi.join("node");
    npm_install(&source, &[])?;
    cmd!("npm run --silent lint").current_dir(&source).run()?;
    test_node_package(ffi, &fresh(target("clients/node"))?)
}

/// Packs the Node package in `ffi`, installs it in the empty folder `project`, and runs its tests
/// there against today's library.
pub(crate) fn test_node_package(ffi: &Utf8Path, project: &Utf8Path) -> Result<()> {
    let source = ffi.join("node");
    let package =
        cmd!("npm pack --silent --pack-destination {}", project).current_dir(&source).read()?;
    std::fs::write(project.join("package.json"), r#"{"type":"module"}"#)?;
    npm_install(project, &[project.join(package.trim()).as_str()])?;
    cmd!("cp test.js example.js {}", project).current_dir(&source).run()?;
    cmd!("node --test --test-reporter=spec test.js")
        .current_dir(project)
        .env("TSUIKI_LIBRARY", target(LIBRARY))
        .run()
}

fn check_python(ffi: &Utf8Path, tools: &Utf8Path) -> Result<()> {
    let source = ffi.join("python");
    for line in ["{}/ruff check . ../../../xtask", "{}/ruff format --check", "{}/mypy"] {
        cmd!(line, tools).current_dir(&source).run()?;
    }
    // Installed from a copy, since the build leaves files beside its source.
    let copy = fresh(target("clients/python"))?;
    cmd!("cp -R {}/. {}", source, copy).run()?;
    cmd!("{}/pip install --quiet --disable-pip-version-check --force-reinstall {}", tools, copy)
        .run()?;
    test_python_package(ffi, tools)
}

/// Runs the Python tests in `ffi` against today's library. `tools` holds the programs of an
/// environment in which the package is installed.
pub(crate) fn test_python_package(ffi: &Utf8Path, tools: &Utf8Path) -> Result<()> {
    cmd!("{}/python -m unittest -v", tools)
        .current_dir(ffi.join("python"))
        .env("TSUIKI_LIBRARY", target(LIBRARY))
        .run()
}

fn check_mcp(tools: &Utf8Path) -> Result<()> {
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
