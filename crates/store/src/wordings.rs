//! How each report was worded when it was first planned in a layout.
//!
//! The table `wordings` holds the only copies of a report's text that rendering makes.

use rusqlite::params;
use tsuiki_core::{Body, Entry, Header, Layout, Meta, ReportId, Style, Wording};

use crate::sql::{LAYOUTS, corrupt, layout_number};
use crate::{Result, Store};

impl Store {
    /// Remakes the copies of a report's text, once its body or meta has been rewritten. Each
    /// heading becomes what `edit` makes of it, and keeps its time.
    pub(crate) fn reword(&self, report: ReportId, edit: impl Fn(&str) -> String) -> Result<()> {
        for layout in LAYOUTS {
            let Some(mut wording) = self.wording(report, layout)? else { continue };
            wording.heading = wording.heading.as_deref().map(&edit);
            let text = self.body(report)?;
            let wording = wording.with_text(layout, as_body(report, &text)?, &self.meta(report)?);
            self.put_wording(report, layout, &wording)?;
        }
        Ok(())
    }

    /// As [`Self::render`], but a report that has no wording in the layout yet keeps what `word`
    /// makes of it.
    pub(crate) fn render_for_good(
        &self,
        header: Header<'_>,
        body: Body<'_>,
        style: Style,
        word: impl Fn(Header<'_>, Body<'_>, &Meta) -> Wording,
    ) -> Result<Entry> {
        let (report, layout) = (header.report(), style.layout);
        if !layout.is_worded() || self.wording(report, layout)?.is_some() {
            return self.render(header, body, style);
        }
        let wording = word(header, body, &self.meta(report)?);
        self.put_wording(report, layout, &wording)?;
        Ok(Entry::worded(header, body, style, &wording))
    }

    /// Renders a report with the wording that was kept for it, if any.
    pub(crate) fn render(&self, header: Header<'_>, body: Body<'_>, style: Style) -> Result<Entry> {
        Ok(match self.wording(header.report(), style.layout)? {
            Some(wording) => Entry::worded(header, body, style, &wording),
            None => Entry::new(header, body, style),
        })
    }

    /// A wording that has rotted counts as none.
    fn wording(&self, report: ReportId, layout: Layout) -> Result<Option<Wording>> {
        if !layout.is_worded() {
            return Ok(None);
        }
        let query = "SELECT offset, heading, body, meta, digest FROM wordings
                     WHERE report = ? AND layout = ?";
        let wording = self.first(query, [report.0, layout_number(layout)?], |row| {
            let read = || {
                let wording = Wording {
                    offset: row.get(0).ok()?,
                    heading: row.get(1).ok()?,
                    body: row.get(2).ok()?,
                    meta: row.get(3).ok()?,
                };
                (row.get::<_, [u8; 32]>(4).ok()? == seal(&wording)).then_some(wording)
            };
            Ok(read())
        })?;
        Ok(wording.flatten())
    }

    fn put_wording(&self, report: ReportId, layout: Layout, wording: &Wording) -> Result<()> {
        let Wording { offset, heading, body, meta } = wording;
        self.execute(
            "INSERT OR REPLACE INTO wordings (report, layout, offset, heading, body, meta, digest)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![report.0, layout_number(layout)?, offset, heading, body, meta, seal(wording)],
        )
        .map(drop)
    }
}

fn seal(wording: &Wording) -> [u8; 32] {
    let Wording { offset, heading, body, meta } = wording;
    let mut hasher = tsuiki_core::Hasher::default();
    hasher.update(&offset.to_le_bytes());
    for part in [heading, body, meta] {
        hasher.update(part.as_deref().unwrap_or("").as_bytes());
        hasher.update(b"\0");
    }
    hasher.finish().0
}

fn as_body(report: ReportId, text: &str) -> Result<Body<'_>> {
    Body::new(text).map_err(|_| corrupt(format_args!("report {report}")))
}
