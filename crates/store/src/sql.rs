//! Running statements, and reading tsuiki's types from rows.
//!
//! Statements that run for each report say `OR FAIL` where that spares SQLite a journal for the one
//! statement. None is needed, since an error undoes the whole transaction.

use std::str::FromStr;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::types::FromSqlError;
use rusqlite::{OptionalExtension, Params, Row};
use tsuiki_core::{Encoding, Layout, Newline, Style, Timestamp, UnknownName};

use crate::error::sql;
use crate::{Error, ErrorKind, Result, Store};

/// Rows fetched at a time by [`paged`]. Queries spell it as `LIMIT 512`.
const PAGE: usize = 512;

impl Store {
    pub(crate) fn execute(&self, query: &str, params: impl Params) -> Result<usize> {
        self.db.prepare_cached(query).and_then(|mut query| query.execute(params)).map_err(sql)
    }

    pub(crate) fn first<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut query = self.db.prepare_cached(query).map_err(sql)?;
        query.query_row(params, read).optional().map_err(sql)
    }

    pub(crate) fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut query = self.db.prepare_cached(query).map_err(sql)?;
        query.query_map(params, read).and_then(Iterator::collect).map_err(sql)
    }

    /// The number of a destination, which is 0 if it has none or there is no destination.
    pub(crate) fn target_id(&self, path: Option<&Utf8Path>) -> Result<i64> {
        let path = path.map(Utf8Path::as_str);
        Ok(self
            .first("SELECT id FROM targets WHERE path = ?", [path], |row| row.get(0))?
            .unwrap_or(0))
    }

    /// The number of a destination, which is given one if need be.
    pub(crate) fn intern(&self, path: &Utf8Path) -> Result<i64> {
        match self.target_id(Some(path))? {
            0 => {
                self.execute("INSERT INTO targets (path) VALUES (?)", [path.as_str()])?;
                Ok(self.db.last_insert_rowid())
            }
            id => Ok(id),
        }
    }
}

/// Walks rows in key order, a page at a time, from `fetch(key of the last row seen)`. No read
/// transaction stays open under a slow consumer, where it would keep the log from being reused.
pub(crate) fn paged<T>(
    after: i64,
    fetch: impl Fn(i64) -> Result<Vec<(i64, T)>>,
) -> impl Iterator<Item = Result<T>> {
    let mut after = Some(after);
    let pages = std::iter::from_fn(move || {
        Some(match fetch(after.take()?) {
            Ok(rows) => {
                after = rows.get(PAGE - 1).map(|(key, _)| *key);
                rows.into_iter().map(|(_, row)| Ok(row)).collect()
            }
            Err(error) => vec![Err(error)],
        })
    });
    pages.flatten()
}

pub(crate) fn now() -> i64 {
    Timestamp::from(SystemTime::now()).unix()
}

pub(crate) fn corrupt(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Broken, format!("its record of {what} is damaged"))
}

/// A style is stored as the place of its layout here times twelve, plus its place in [`STYLES`].
/// Add new layouts at the end.
pub(crate) const LAYOUTS: [Layout; 5] =
    [Layout::Original, Layout::Text, Layout::HeadedText, Layout::Markdown, Layout::JsonLines];
const STYLES: [Style; 12] = {
    use Encoding::{ShiftJis, Utf8, Utf16Le};
    use Newline::{CrLf, Lf};
    [
        Style::new(Utf8, Lf, false),
        Style::new(Utf8, Lf, true),
        Style::new(Utf8, CrLf, false),
        Style::new(Utf8, CrLf, true),
        Style::new(ShiftJis, Lf, false),
        Style::new(ShiftJis, Lf, true),
        Style::new(ShiftJis, CrLf, false),
        Style::new(ShiftJis, CrLf, true),
        Style::new(Utf16Le, Lf, false),
        Style::new(Utf16Le, Lf, true),
        Style::new(Utf16Le, CrLf, false),
        Style::new(Utf16Le, CrLf, true),
    ]
};

pub(crate) fn layout_number(layout: Layout) -> Result<i64> {
    let place = LAYOUTS.iter().position(|known| *known == layout);
    Ok(place.ok_or_else(|| corrupt(format!("{layout:?}")))? as i64)
}

pub(crate) fn style_number(style: Style) -> Result<i64> {
    let rest = STYLES.iter().position(|known| known.with_layout(style.layout) == style);
    let rest = rest.ok_or_else(|| corrupt(format!("{style:?}")))?;
    Ok(layout_number(style.layout)? * STYLES.len() as i64 + rest as i64)
}

pub(crate) trait RowExt {
    fn name<T: FromStr<Err = UnknownName>>(&self, at: usize) -> rusqlite::Result<T>;
    fn maybe_name<T: FromStr<Err = UnknownName>>(&self, at: usize) -> rusqlite::Result<Option<T>>;
    fn path(&self, at: usize) -> rusqlite::Result<Option<Utf8PathBuf>>;
    fn size(&self, at: usize) -> rusqlite::Result<u64>;
    fn style(&self, at: usize) -> rusqlite::Result<Option<Style>>;
}

impl RowExt for Row<'_> {
    fn name<T: FromStr<Err = UnknownName>>(&self, at: usize) -> rusqlite::Result<T> {
        self.maybe_name(at)?.ok_or(FromSqlError::InvalidType.into())
    }

    fn maybe_name<T: FromStr<Err = UnknownName>>(&self, at: usize) -> rusqlite::Result<Option<T>> {
        let name = self.get_ref(at)?.as_str_or_null()?;
        Ok(name.map(str::parse).transpose().map_err(FromSqlError::other)?)
    }

    fn path(&self, at: usize) -> rusqlite::Result<Option<Utf8PathBuf>> {
        Ok(self.get::<_, Option<String>>(at)?.map(Into::into))
    }

    fn size(&self, at: usize) -> rusqlite::Result<u64> {
        let size: i64 = self.get(at)?;
        Ok(size.try_into().map_err(|_| FromSqlError::OutOfRange(size))?)
    }

    fn style(&self, at: usize) -> rusqlite::Result<Option<Style>> {
        let Some(number) = self.get::<_, Option<u8>>(at)? else { return Ok(None) };
        let layout = LAYOUTS.get(usize::from(number) / STYLES.len());
        let layout = layout.ok_or(FromSqlError::OutOfRange(number.into()))?;
        Ok(Some(STYLES[usize::from(number) % STYLES.len()].with_layout(*layout)))
    }
}
