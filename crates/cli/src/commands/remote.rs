//! `remote` and `relay`: agents on many machines.

use std::sync::atomic::AtomicBool;

use clap::{Args, Subcommand};
use tsuiki_host::request::Relay;
use tsuiki_host::{Binding, Period, RemoteSetUp};

use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::plain::{Plain, one_line, optional};

#[derive(Subcommand)]
pub(crate) enum RemoteCommand {
    /// Make or upgrade the schema, and the roles tsuiki_worker and tsuiki_relay
    Init {
        /// How long a delivered report's text stays on the server [default: as it was, at first 7d]
        #[arg(long, value_name = "TIME")]
        keep: Option<Period>,
    },
    /// Confine a worker's login role to some sessions
    Bind {
        /// The role
        role: String,
        /// A session that it may use; repeat it for more
        #[arg(long = "session", value_name = "NAME", required = true)]
        sessions: Vec<String>,
    },
    /// Let a worker's login role use every session again
    Unbind {
        /// The role
        role: String,
    },
    /// Send this server the spooled reports that were meant for another address
    Resend,
}

pub(super) fn run(context: &Context, command: RemoteCommand) -> Result {
    let host = context.host_without_warning()?;
    let binding = match command {
        RemoteCommand::Init { keep } => {
            context.output.reply(&host.init_remote(keep)?);
            return Ok(Exit::Done);
        }
        RemoteCommand::Resend => {
            host.readdress_spool()?;
            return super::reports::flush(context);
        }
        RemoteCommand::Bind { role, sessions } => Binding { role, sessions },
        RemoteCommand::Unbind { role } => Binding { role, sessions: Vec::new() },
    };
    host.bind_role(&binding)?;
    context.output.reply(&binding);
    Ok(Exit::Done)
}

impl Plain for RemoteSetUp {
    fn plain(&self) -> String {
        let done = if self.created { "made" } else { "checked" };
        let keep = optional("a delivered report's text stays there for ", self.keep, "\n");
        format!(
            "{done} version {} of the schema in {}\n{keep}\
             put each login role in tsuiki_worker or tsuiki_relay, and run `tsuiki relay` where the files are\n",
            self.version, self.remote
        )
    }
}

impl Plain for Binding {
    fn plain(&self) -> String {
        let role = one_line(&self.role);
        match self.sessions.join(", ").as_str() {
            "" => format!("{role} may use every session\n"),
            sessions => format!("{role} may use only these sessions: {}\n", one_line(sessions)),
        }
    }
}

#[derive(Args)]
pub(crate) struct RelayArgs {
    /// Take these files and sessions from a relay that is gone for good
    #[arg(long)]
    take_over: bool,
}

pub(super) fn relay(context: &Context, args: RelayArgs) -> Result {
    // Nothing sets this flag, since being killed is a safe way for `relay` to end.
    let stop = AtomicBool::new(false);
    let request = Relay::default().take_over(args.take_over);
    context.host()?.relay(&request, &stop, |notice| context.output.item(&notice))?;
    Ok(Exit::Done)
}
