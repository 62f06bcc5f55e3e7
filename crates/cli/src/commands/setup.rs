//! `setup`: installing tsuiki in other programs' settings.

use camino::Utf8PathBuf;
use clap::Args;
use tsuiki_agent::{Settings, Setup, Tool};
use tsuiki_host::Error;

use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::plain::{Plain, hint_line};

#[derive(Args)]
pub(crate) struct SetupArgs {
    /// claude, codex or gemini
    tool: Tool,
    /// The session to file reports for [default: as it is, else TSUIKI_SESSION when a hook runs]
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// Change the user's settings, not those of the project in this folder
    #[arg(long)]
    user: bool,
    /// Print the new settings, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the hooks out
    #[arg(long)]
    remove: bool,
}

pub(super) fn setup(context: &Context, args: SetupArgs) -> Result {
    let home = context.home()?;
    let program = this_program().map_err(|error| Error::io("find the tsuiki program", &error))?;
    let mut request = Setup::new(args.tool, program).dry_run(args.dry_run).remove(args.remove);
    request.session = args.session;
    if !args.user {
        request = request.project(".");
    }
    context.output.reply(&tsuiki_agent::setup(&home, &request)?);
    Ok(Exit::Done)
}

fn this_program() -> std::io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(std::env::current_exe()?).map_err(|error| error.into_io_error())
}

impl Plain for Settings {
    fn plain(&self) -> String {
        let path = &self.path;
        if !self.changed {
            return format!("{path} needs no change\n");
        }
        match &self.text {
            Some(text) => format!("{path} would become:\n{}\n", text.trim_end()),
            None => format!("{path} was changed\n{}", hint_line(self.hint.as_deref())),
        }
    }
}
