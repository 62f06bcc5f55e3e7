//! `verify`, `restore` and `accept`: finding damage, and dealing with it.

use clap::Args;
use tsuiki_host::VersionId;
use tsuiki_host::reply::{Accepted, Restored, Verdict, Verified};
use tsuiki_host::request::{Restore, Verify};

use super::reports::delivery_lines;
use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::output::{Output, print_warnings};
use crate::plain::{Plain, hint_line};

#[derive(Args)]
pub(crate) struct VerifyArgs {
    /// One file, instead of all
    path: Option<String>,
    /// Show each change
    #[arg(long)]
    diff: bool,
}

pub(super) fn verify(context: &Context, args: VerifyArgs) -> Result {
    let mut request = Verify::default();
    request.target = args.path;
    request.diff = args.diff;
    request.without_sha256 = context.output != Output::Json;
    let verified = context.existing_host()?.verify(&request)?;
    context.output.reply(&verified);
    verified.targets.iter().for_each(print_warnings);
    let all_ok = verified.targets.iter().all(|verdict| verdict.ok);
    Ok(if all_ok { Exit::Done } else { Exit::Attention })
}

impl Plain for Verified {
    fn plain(&self) -> String {
        if self.targets.is_empty() {
            return "no file is allowed\n".to_owned();
        }
        self.targets.iter().map(Plain::plain).collect()
    }
}

impl Plain for Verdict {
    fn plain(&self) -> String {
        match self.reason {
            None if self.adopted > 0 => {
                format!("ok: {} (adopted {} bytes of other text)\n", self.path, self.adopted)
            }
            None => format!("ok: {}\n", self.path),
            Some(reason) => {
                let message = self.message.as_deref().unwrap_or_default();
                let diff = match &self.diagnosis {
                    Some(diagnosis) => diagnosis.diff.as_deref().unwrap_or_default(),
                    None => "",
                };
                format!("{message} ({reason})\n{diff}{}", hint_line(self.hint.as_deref()))
            }
        }
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    /// The file
    path: String,
    /// Undo the last accept, and keep the reports saved since
    #[arg(long)]
    previous: bool,
    /// Go back to version N of `tsuiki history`, and keep the reports saved since
    #[arg(long, value_name = "N", conflicts_with = "previous")]
    to: Option<i64>,
    /// Also file the text that the history lacks as a report, now or after a restore
    #[arg(long)]
    keep: bool,
}

pub(super) fn restore(context: &Context, args: RestoreArgs) -> Result {
    let mut request = Restore::new(args.path);
    request.previous = args.previous;
    request.to = args.to.map(VersionId);
    request.keep = args.keep;
    context.output.reply(&context.host()?.restore(&request)?);
    Ok(Exit::Done)
}

impl Plain for Restored {
    fn plain(&self) -> String {
        let result = if self.mended { "was restored" } else { "is not damaged" };
        let mut text = format!("{} {result}\n", self.path);
        text += &delivery_lines(&self.delivery);
        for copy in self.quarantine.iter().chain(&self.more_quarantine) {
            text += &format!("what it held is in {copy}\n");
        }
        for report in &self.kept {
            text += &format!("its new text is filed as report {report}\n");
        }
        text + &hint_line(self.hint.as_deref())
    }

    fn warnings(&self) -> &[String] {
        &self.delivery.warnings
    }
}

#[derive(Args)]
pub(crate) struct AcceptArgs {
    /// The file
    path: String,
}

pub(super) fn accept(context: &Context, args: AcceptArgs) -> Result {
    context.output.reply(&context.host()?.accept(&args.path)?);
    Ok(Exit::Done)
}

impl Plain for Accepted {
    fn plain(&self) -> String {
        let result = if self.changed { "was accepted as it is" } else { "matches its history" };
        let mut text = format!("{} {result}\n", self.path);
        let named: Vec<_> =
            self.dropped.iter().take(20).map(|report| format!("report {report}")).collect();
        match self.dropped.len() - named.len() {
            _ if named.is_empty() => {}
            0 => text += &format!("it no longer has {}\n", named.join(", ")),
            more => text += &format!("it no longer has {} and {more} more\n", named.join(", ")),
        }
        text + &delivery_lines(&self.delivery) + &hint_line(self.hint.as_deref())
    }

    fn warnings(&self) -> &[String] {
        &self.delivery.warnings
    }
}
