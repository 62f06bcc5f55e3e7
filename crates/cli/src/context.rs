//! What a command works with: the home, the terminal and input files.

use std::fs::File;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_host::{Error, Home, Host, Result};

use crate::output::{Output, with_progress_bar};

/// The global options, ready to use.
pub(crate) struct Context {
    /// The value of `--home`.
    pub(crate) home_option: Option<Utf8PathBuf>,
    pub(crate) output: Output,
}

impl Context {
    /// Finds the home without opening its store.
    pub(crate) fn home(&self) -> Result<Home> {
        Home::locate(self.home_option.as_deref())
    }

    /// Opens the home and its store.
    pub(crate) fn host(&self) -> Result<Host> {
        let host = Host::open(self.home_option.as_deref())?;
        tsuiki_agent::read_killed_runs(&host);
        Ok(with_progress_bar(host))
    }
}

/// Opens a file that the command line names, or stdin for `-`.
pub(crate) fn open_input(path: &Utf8Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    match File::open(path) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => Err(Error::io(format_args!("read {path}"), &error)),
    }
}
