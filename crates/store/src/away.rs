//! What is kept about a file that lives in git.
//!
//! When git puts another version of the file in place, the ledger is wound back to what both
//! share. The saved reports beyond that point are *away*: on another branch, in a stash, or lost.

use camino::Utf8PathBuf;
use rusqlite::params;
use tsuiki_core::{Edges, ReportId, Style, Timestamp};

use crate::sql::{RowExt, corrupt, now};
use crate::{EventKind, Ledger, Result, Store};

/// What is remembered of a file's repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitState {
    /// The folder with git's state for the work tree.
    pub git_dir: Utf8PathBuf,
    /// When tsuiki began to follow git. Earlier commits are not judged.
    pub since: Timestamp,
    /// Commits whose history is sound, the latest first.
    pub vetted: Vec<String>,
    /// The digests of the latest histories that git took away, and may bring back.
    pub left: Vec<String>,
    /// The next delivery must look where the away reports are.
    pub due: bool,
}

/// A saved report that the working file lacks.
#[derive(Debug, Clone)]
pub struct Away {
    /// Its number.
    pub report: ReportId,
    /// Its time.
    pub at: Timestamp,
    /// Its task's id.
    pub task: String,
    /// The commit in which it was last found.
    pub commit: Option<String>,
}

impl GitState {
    /// The state of a file that is followed from now on.
    pub fn new(git_dir: Utf8PathBuf) -> Self {
        let since = Timestamp::from_unix(now());
        Self { git_dir, since, vetted: Vec::new(), left: Vec::new(), due: false }
    }
}

#[doc(hidden)]
impl Store {
    /// What is remembered of the repository of a ledger's file.
    pub fn git_state(&self, ledger: &Ledger) -> Result<Option<GitState>> {
        let query =
            "SELECT git_dir, since, vetted, left_behind, due FROM git_states WHERE target = ?";
        self.first(query, [ledger.target], |row| {
            let words = |at| {
                Ok::<_, rusqlite::Error>(
                    row.get_ref(at)?.as_str()?.split_whitespace().map(Into::into).collect(),
                )
            };
            Ok(GitState {
                git_dir: row.path(0)?.unwrap_or_default(),
                since: Timestamp::from_unix(row.get(1)?),
                vetted: words(2)?,
                left: words(3)?,
                due: row.get(4)?,
            })
        })
    }

    /// Saves that.
    pub fn save_git_state(&self, ledger: &Ledger, state: &GitState) -> Result<()> {
        self.write(|| self.put_git_state(ledger, state))
    }

    fn put_git_state(&self, ledger: &Ledger, state: &GitState) -> Result<()> {
        let GitState { git_dir, since, vetted, left, due } = state;
        self.execute(
            "INSERT OR REPLACE INTO git_states VALUES (?, ?, ?, ?, ?, ?)",
            params![
                ledger.target,
                git_dir.as_str(),
                since.unix(),
                vetted.join(" "),
                left.join(" "),
                due
            ],
        )
        .map(drop)
    }

    /// Winds a ledger back to the text with these `edges`, which ends where a segment does, and
    /// returns it as it then is. Its later reports are away, and `state` is saved too.
    pub fn rewind(&self, ledger: &Ledger, edges: &Edges, state: &GitState) -> Result<Ledger> {
        let (id, end) = (ledger.id, edges.end() as i64);
        self.write(|| {
            self.execute(
                "INSERT OR IGNORE INTO away (target, report, style)
                 SELECT ?3, report, style FROM segments WHERE ledger = ?1 AND offset >= ?2 AND report IS NOT NULL
                 UNION ALL
                 SELECT ?3, report, NULL FROM found_entries WHERE ledger = ?1 AND offset + length > ?2 AND report = number",
                [id, end, ledger.target],
            )?;
            self.execute(
                "DELETE FROM chunks WHERE digest IN (
                     SELECT digest FROM segments WHERE ledger = ?1 AND offset >= ?2 AND report IS NULL
                     EXCEPT SELECT digest FROM segments WHERE report IS NULL AND (ledger != ?1 OR offset < ?2))",
                [id, end],
            )?;
            self.execute("DELETE FROM segments WHERE ledger = ? AND offset >= ?", [id, end])?;
            self.execute("DELETE FROM redactions WHERE ledger = ? AND offset >= ?", [id, end])?;
            self.execute("DELETE FROM found_entries WHERE ledger = ? AND offset + length > ?", [id, end])?;
            self.execute(
                "UPDATE ledgers SET mark = ?, edges = ?, stamp = NULL, damage = NULL WHERE id = ?",
                params![end, edges.digest().0, id],
            )?;
            self.put_git_state(ledger, state)?;
            let path = self.first("SELECT path FROM targets WHERE id = ?", [ledger.target], |row| row.path(0))?;
            let path = path.flatten().ok_or_else(|| corrupt("a destination"))?;
            self.insert_event(EventKind::TargetFollowed, None, None, Some(&path), None)?;
            self.ledger(&path)?.ok_or_else(|| corrupt(path))
        })
    }

    /// Whether `report` is away from a ledger's file, and its style if it has a known one.
    pub fn away_style(&self, ledger: &Ledger, report: ReportId) -> Result<Option<Option<Style>>> {
        let query = "SELECT style FROM away WHERE target = ? AND report = ?";
        self.first(query, [ledger.target, report.0], |row| row.style(0))
    }

    /// The reports that are away and not queued.
    pub fn away(&self, ledger: &Ledger) -> Result<Vec<Away>> {
        self.all(
                "SELECT a.report, r.at, t.id, a.commit_id FROM away a
                 JOIN reports r ON r.id = a.report JOIN tasks t ON t.seq = r.task
                 WHERE a.target = ?1 AND a.report NOT IN (SELECT report FROM queue WHERE target = ?2)",
                [ledger.target, ledger.destination],
                |row| {
                    let at = Timestamp::from_unix(row.get(1)?);
                    Ok(Away { report: ReportId(row.get(0)?), at, task: row.get(2)?, commit: row.get(3)? })
                },
            )
    }

    /// Notes the commit of each of `found`, and queues each of `lost` again.
    pub fn place_away(
        &self,
        ledger: &Ledger,
        found: &[Away],
        lost: &[ReportId],
        state: &GitState,
    ) -> Result<()> {
        self.write(|| {
            for Away { report, commit, .. } in found {
                let query = "UPDATE away SET commit_id = ? WHERE target = ? AND report = ?";
                self.execute(query, params![commit, ledger.target, report.0])?;
            }
            for report in lost {
                let query = "INSERT INTO queue (target, report) VALUES (?, ?)";
                self.execute(query, [ledger.destination, report.0])?;
                self.report_event(EventKind::ReportRequeued, None, *report)?;
            }
            self.put_git_state(ledger, state)
        })
    }
}
