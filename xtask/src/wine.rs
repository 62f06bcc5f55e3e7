//! Running Windows programs under Wine.

use std::process::{Command, Stdio};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::shell::{Run, cmd, need, target};

/// A Wine prefix in the build folder, whose server runs until this is dropped.
pub(crate) struct Wine {
    prefix: Utf8PathBuf,
}

impl Wine {
    pub(crate) fn start() -> Result<Self> {
        need("wine", "Wine (Debian: wine wine64)")?;
        need("x86_64-w64-mingw32-gcc", "MinGW (Debian: gcc-mingw-w64-x86-64-win32)")?;
        let wine = Self { prefix: target("wine") };
        std::fs::create_dir_all(&wine.prefix)?;
        // The server exits when idle, and a program that starts just then fails. So keep it up.
        wine.quietly("wineserver --persistent")?;
        wine.quietly("wine wineboot --init")?;
        Ok(wine)
    }

    /// Has `command`, and all that it starts, use this prefix.
    pub(crate) fn configure(&self, command: &mut Command) {
        command.envs([
            ("WINEPREFIX", self.prefix.as_str()),
            ("WINEDEBUG", "-all"),
            // Wine reads Unix file names by the locale.
            ("LC_ALL", "C.UTF-8"),
        ]);
    }

    /// Adds `bcryptprimitives.dll` if it is missing, as in Wine 8. Windows has it, and no program
    /// for Rust's usual Windows targets starts without it.
    pub(crate) fn supply_random_numbers(&self) -> Result<()> {
        let library = self.prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if library.exists() {
            return Ok(());
        }
        cmd!("x86_64-w64-mingw32-gcc -shared xtask/workers/bcryptprimitives.c -o {}", library).run()
    }

    fn quietly(&self, line: &str) -> Result<()> {
        let mut command = cmd!(line);
        self.configure(&mut command);
        command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        Ok(())
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let _ = self.quietly("wineserver --kill");
    }
}
