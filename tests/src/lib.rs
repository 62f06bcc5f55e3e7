//! What the tests and `cargo xtask` share: a scratch world to run tsuiki in, and faults to inject.

pub mod faults;
#[cfg(unix)]
pub mod postgres;
mod repository;
mod scene;
mod traces;

pub use repository::Repository;
pub use scene::{Paused, Reply, Scene};
pub use traces::files_with;

/// `lines` numbered lines of Japanese, as a report file older than tsuiki has them.
pub fn history(lines: usize) -> String {
    (1..=lines)
        .map(|line| format!("{line:04} 行目: 作業が完了しました。表示を確認済み。\n"))
        .collect()
}
