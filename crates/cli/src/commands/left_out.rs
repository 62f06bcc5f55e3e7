//! The commands of features that this build lacks. Each takes any arguments, and says how to get it.

use std::ffi::OsString;

use clap::{Args, Subcommand};
use tsuiki_host::{Code, Error};

#[derive(Subcommand)]
pub(crate) enum LeftOut {
    #[cfg(not(feature = "completions"))]
    #[command(hide = true)]
    Completions(AnyArgs),
    #[cfg(not(feature = "mcp"))]
    #[command(hide = true)]
    Mcp(AnyArgs),
    #[cfg(not(feature = "remote"))]
    #[command(hide = true, alias = "relay")]
    Remote(AnyArgs),
}

#[derive(Args)]
#[command(disable_help_flag = true)]
pub(crate) struct AnyArgs {
    #[arg(allow_hyphen_values = true)]
    _words: Vec<OsString>,
}

impl LeftOut {
    pub(super) fn error(&self) -> Error {
        let feature = match self {
            #[cfg(not(feature = "completions"))]
            Self::Completions(_) => "completions",
            #[cfg(not(feature = "mcp"))]
            Self::Mcp(_) => "mcp",
            #[cfg(not(feature = "remote"))]
            Self::Remote(_) => "remote",
        };
        Error::new(
            Code::RequestInvalid,
            format!("this command needs the `{feature}` feature, which this build left out"),
            format!("install tsuiki again with `--features {feature}`, or take a prebuilt package"),
        )
    }
}
