//! `rebuild`: a store from the report files.

use tsuiki_host::Host;
use tsuiki_host::reply::Rebuilt;

use super::reports::delivery_lines;
use crate::context::Context;
use crate::exit::{Exit, Result};
use crate::plain::{Plain, count, optional};

pub(super) fn rebuild(context: &Context) -> Result {
    let rebuilt = Host::rebuild(context.home_option.as_deref())?;
    context.output.reply(&rebuilt);
    Ok(if rebuilt.ok { Exit::Done } else { Exit::Attention })
}

impl Plain for Rebuilt {
    fn plain(&self) -> String {
        let broken = optional("the broken store was moved to ", self.broken_store.as_ref(), "\n");
        let recovered = count(self.recovered, "report");
        format!("{broken}read {recovered} back from the files\n{}", delivery_lines(&self.delivery))
    }

    fn warnings(&self) -> &[String] {
        &self.delivery.warnings
    }
}
