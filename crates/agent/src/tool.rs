use camino::Utf8PathBuf;

use crate::variable;

tsuiki_core::named_enum! {
    /// An agent tool whose output, hooks and settings tsuiki knows.
    pub enum Tool {
        /// Claude Code.
        Claude = "claude",
        /// Codex.
        Codex = "codex",
        /// Gemini CLI.
        Gemini = "gemini",
    }
}

impl Tool {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// The name of its folder in a project.
    pub(crate) fn folder(self) -> String {
        format!(".{self}")
    }

    /// The folder of the user's own settings and instructions.
    pub(crate) fn user_folder(self) -> Option<Utf8PathBuf> {
        let moved = match self {
            Self::Claude => variable("CLAUDE_CONFIG_DIR").map(Utf8PathBuf::from),
            Self::Codex => variable("CODEX_HOME").map(Utf8PathBuf::from),
            Self::Gemini => {
                variable("GEMINI_CLI_HOME").map(|it| Utf8PathBuf::from(it).join(self.folder()))
            }
        };
        moved.or_else(|| Some(user_home()?.join(self.folder())))
    }
}

/// What `~` stands for.
pub(crate) fn user_home() -> Option<Utf8PathBuf> {
    etcetera::home_dir().ok()?.try_into().ok()
}
