//! `history`: the versions that a file has had.

use clap::Args;
use tsuiki_host::VersionId;
use tsuiki_host::reply::FileVersion;
use tsuiki_host::request::{History, Moment};

use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::output::{Output, note};
use crate::plain::Plain;

#[derive(Args)]
pub(crate) struct HistoryArgs {
    /// The file
    path: String,
    /// Show what version N changed
    #[arg(long, value_name = "N")]
    diff: Option<i64>,
}

pub(super) fn run(context: &Context, args: HistoryArgs) -> Result {
    let mut request = History::new(args.path);
    request.diff = args.diff.map(VersionId);
    let versions = context.existing_host()?.history(&request)?.versions;
    for version in &versions {
        context.output.item(version)?;
    }
    let has_gap = versions.iter().zip(1..).any(|(it, number)| it.version != VersionId(number));
    if has_gap && args.diff.is_none() && context.output == Output::Plain {
        note("note: all files share one series of version numbers, so this list skips some");
    }
    Ok(Exit::Done)
}

impl Plain for FileVersion {
    fn plain(&self) -> String {
        let Self { version, at, added, lost, .. } = self;
        let (version, cause) = (version.to_string(), self.cause.to_string());
        let at = Moment::from(*at).local_time();
        let head = if self.head { "  (current)" } else { "" };
        let diff = self.diff.as_deref().unwrap_or_default();
        format!("{version:>4}  {at}  {cause:<9}  {added} added, {lost} lost{head}\n{diff}")
    }
}
