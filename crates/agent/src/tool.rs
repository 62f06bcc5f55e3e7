//! The agent tools that tsuiki knows.
//!
//! All that is particular to a tool is in its own file, as a [`Profile`]. To add a tool, write that
//! file, declare it here, and give it a line in the table.

mod answer;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod profile;
mod qwen;

pub(crate) use answer::{Answer, JsonValues, Usage};
use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use profile::{
    Call, CallKind, Denial, Event, Hooks, Instructions, Layout, Profile, Reading, SettingsFiles,
    id_text,
};

use crate::variable;

/// Defines [`Tool`] and its look-ups from one table, so that they cannot disagree.
macro_rules! tools {
    ($($(#[$doc:meta])* $variant:ident = $name:literal => $profile:path,)+) => {
        tsuiki_core::named_enum! {
            /// An agent tool whose output, hooks and settings tsuiki knows.
            pub enum Tool {
                $($(#[$doc])* $variant = $name,)+
            }
        }

        impl Tool {
            /// Every tool, in the order of the table.
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            pub(crate) fn profile(self) -> &'static Profile {
                match self {
                    $(Self::$variant => &$profile,)+
                }
            }
        }
    };
}

// New tools go last: a payload that no hook line names the tool of is taken to come from the last
// tool that recognizes it.
tools! {
    /// Claude Code.
    Claude = "claude" => claude::PROFILE,
    /// Codex.
    Codex = "codex" => codex::PROFILE,
    /// Gemini CLI.
    Gemini = "gemini" => gemini::PROFILE,
    /// GitHub Copilot CLI.
    Copilot = "copilot" => copilot::PROFILE,
    /// OpenCode.
    OpenCode = "opencode" => opencode::PROFILE,
    /// Cursor.
    Cursor = "cursor" => cursor::PROFILE,
    /// Qwen Code.
    Qwen = "qwen" => qwen::PROFILE,
}

impl Tool {
    /// The tools that have settings or instructions of their own in `project`.
    #[doc(hidden)]
    pub fn used_in(project: &Utf8Path) -> Vec<Self> {
        let mut tools = Self::ALL.to_vec();
        tools.retain(|tool| tool.profile().signs.iter().any(|name| project.join(name).exists()));
        tools
    }

    /// The tools whose program is on `PATH`.
    pub(crate) fn installed() -> Vec<Self> {
        let mut tools = Self::ALL.to_vec();
        tools.retain(|tool| which::which(tool.profile().program).is_ok());
        tools
    }

    /// The folder of the user's own settings and instructions.
    pub(crate) fn user_folder(self) -> Option<Utf8PathBuf> {
        (self.profile().user_folder)()
    }
}

/// The folder that an environment variable names, else `usual` in the user's home folder.
fn folder_from(name: &str, usual: &str) -> Option<Utf8PathBuf> {
    match variable(name) {
        Some(folder) => Some(folder.into()),
        None => Some(user_home()?.join(usual)),
    }
}

/// Every tool's profile, in the order of the table.
pub(crate) fn profiles() -> impl DoubleEndedIterator<Item = &'static Profile> {
    Tool::ALL.iter().map(|tool| tool.profile())
}

/// What `~` stands for.
pub(crate) fn user_home() -> Option<Utf8PathBuf> {
    etcetera::home_dir().ok()?.try_into().ok()
}
