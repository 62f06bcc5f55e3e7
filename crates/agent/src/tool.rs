//! The agent tools that tsuiki knows.
//!
//! All that is particular to a tool is in its own file, as a [`Profile`]. To add a tool, write that
//! file, declare it here, and give it a line in the table.

mod claude;
mod codex;
mod gemini;
mod profile;

use camino::Utf8PathBuf;
pub(crate) use profile::{
    Answer, Call, CallKind, Hooks, Instructions, JsonValues, Profile, TurnEnd, Usage, id_text,
    total,
};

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

// New tools go last: a hook's payload is taken to come from the last tool that recognizes it.
tools! {
    /// Claude Code.
    Claude = "claude" => claude::PROFILE,
    /// Codex.
    Codex = "codex" => codex::PROFILE,
    /// Gemini CLI.
    Gemini = "gemini" => gemini::PROFILE,
}

impl Tool {
    /// The folder of the user's own settings and instructions.
    pub(crate) fn user_folder(self) -> Option<Utf8PathBuf> {
        let profile = self.profile();
        match (profile.moved_user_folder)() {
            Some(folder) => Some(folder),
            None => Some(user_home()?.join(profile.folder)),
        }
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
