//! The direction of dependencies, as `docs/architecture.md` gives it.

#[test]
fn each_crate_uses_only_what_it_may() {
    for (name, may_use) in [
        ("core", ""),
        ("append", "tsuiki-core"),
        ("store", "tsuiki-core rusqlite"),
        ("host", "tsuiki-core tsuiki-append tsuiki-store"),
        ("agent", "tsuiki-core tsuiki-host tokio"),
        ("cli", "tsuiki-core tsuiki-host tsuiki-agent clap"),
        ("ffi", "tsuiki-core tsuiki-host"),
    ] {
        let manifest = std::fs::read_to_string(format!("../crates/{name}/Cargo.toml")).unwrap();
        let manifest: toml_edit::DocumentMut = manifest.parse().unwrap();
        for (used, _) in manifest["dependencies"].as_table().unwrap() {
            if used.starts_with("tsuiki-") || ["rusqlite", "tokio", "clap"].contains(&used) {
                assert!(may_use.split(' ').any(|it| it == used), "{name} must not use {used}");
            }
        }
    }
}
