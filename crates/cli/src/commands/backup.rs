//! `backup`: the store and the config in one file, and the way back.

use camino::Utf8PathBuf;
use clap::Args;
use tsuiki_host::reply::{BackedUp, PutBack};
use tsuiki_host::request::Backup;

use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::plain::{Plain, hint_line};

#[derive(Args)]
pub(crate) struct BackupArgs {
    /// The backup
    file: Utf8PathBuf,
    /// Make FILE the store instead, and keep the present one in quarantine
    #[arg(long)]
    put_back: bool,
}

pub(super) fn run(context: &Context, args: BackupArgs) -> Result {
    if args.put_back {
        context.output.reply(&context.home()?.put_back(&args.file)?);
    } else {
        context.output.reply(&context.existing_host()?.backup(&Backup::new(args.file))?);
    }
    Ok(Exit::Done)
}

impl Plain for BackedUp {
    fn plain(&self) -> String {
        format!("backed up to {} ({} bytes)\n", self.path, self.size)
    }
}

impl Plain for PutBack {
    fn plain(&self) -> String {
        let what = if self.config_written { "store and the config" } else { "store" };
        let mut text = format!("the {what} of {} came back from the backup\n", self.home);
        if let Some(kept) = &self.quarantine {
            text += &format!("the store from before is now {kept}\n");
        }
        text + &hint_line(Some(&self.hint))
    }
}
