//! Looking at each file whenever it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use notify::{RecursiveMode, Watcher};
use serde::Serialize;
use tsuiki_append::ReportFile;
use tsuiki_core::{Reason, Stamp, Timestamp};

use crate::reply::Verdict;
use crate::request::Restore;
use crate::visit::Depth;
use crate::{Error, Host, OnChange, Result, Target};

/// A file is judged once it has stood still this long, so that a save in progress can finish.
const QUIET: Duration = Duration::from_millis(600);
/// One that never stands still is judged after this long, or ten times that while it is shorter
/// than its history, as it is in the middle of a slow save.
const RESTLESS: Duration = Duration::from_secs(1);
/// How often a changing file is looked at.
const POLL: Duration = Duration::from_millis(100);
/// How often to look without an event: for held reports, and for folders that came back.
const TICK: Duration = Duration::from_secs(5);
/// How often to compare every byte, for edits that leave the timestamps alone.
const AUDIT: Duration = Duration::from_secs(600);

/// Something that [`Host::watch`] saw or did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// When.
    pub at: Timestamp,
    /// What.
    #[serde(rename = "type")]
    pub kind: NoticeKind,
    /// The file concerned.
    pub path: Utf8PathBuf,
    /// The reason code, if something is wrong.
    pub reason: Option<Reason>,
    /// The same in plain words.
    pub message: String,
    /// The next step, if there is one.
    pub hint: Option<String>,
}

tsuiki_core::named_enum! {
    /// What a [`Notice`] tells.
    pub enum NoticeKind {
        /// The file is being watched.
        Watching = "WATCHING",
        /// Another writer's text became part of its history.
        TextAdopted = "TEXT_ADOPTED",
        /// It cannot take reports.
        TargetDamaged = "TARGET_DAMAGED",
        /// It was put back, as its `on_change` asks.
        TargetRestored = "TARGET_RESTORED",
        /// It is sound again.
        TargetSound = "TARGET_SOUND",
        /// Held reports were delivered.
        ReportAppended = "REPORT_APPENDED",
        /// Something failed, and watching goes on.
        Failed = "FAILED",
    }
}

/// What is remembered of one file.
#[derive(Default)]
struct Watched {
    /// As last seen; `None` if it could not be opened.
    stamp: Option<Stamp>,
    /// Since when a judgement is due, and since when the file has stood still.
    due: Option<(Instant, Instant)>,
    audited: Option<Instant>,
    /// The trouble last told of, so that it is told once for each change to the file.
    trouble: Option<String>,
}

impl Host {
    /// Checks each allowed file whenever it changes, adopts what others append, restores where
    /// `on_change` says so, and delivers what is held.
    ///
    /// It runs until `tell` fails, or until a few seconds after `stop` is set.
    pub fn watch<E: From<Error>>(
        &self,
        stop: &AtomicBool,
        mut tell: impl FnMut(Notice) -> Result<(), E>,
    ) -> Result<(), E> {
        let failed = |error| Error::io("watch files", &std::io::Error::other(error));
        let (wake, woken) = mpsc::sync_channel(1);
        let on_event = move |event: notify::Result<notify::Event>| {
            // Looking at a file is an event too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = wake.try_send(());
            }
        };
        let mut watcher = notify::recommended_watcher(on_event).map_err(failed)?;
        let mut config = self.config()?;
        let mut files = BTreeMap::<Utf8PathBuf, Watched>::new();
        let (mut config_trouble, mut ticked) = (None, None::<Instant>);
        while !stop.load(Ordering::Relaxed) {
            let mut notices = Vec::new();
            let latest = self.config();
            notices.extend(news(&mut config_trouble, &self.home().config(), latest.as_ref().err()));
            let latest = latest.unwrap_or_else(|_| config.clone());
            let tick =
                ticked.is_none_or(|at| at.elapsed() >= TICK) || latest.source != config.source;
            config = latest;
            if tick {
                ticked = Some(Instant::now());
                files.retain(|path, _| config.target(path.as_str()).is_ok());
                // Folders, since a watch on a file ends when an editor saves by rename.
                let folders = config.targets.iter().filter_map(|target| target.path.parent());
                for folder in folders.chain([self.home().path()]).collect::<BTreeSet<_>>() {
                    // A folder that is gone is tried again at the next tick.
                    let _ = watcher.watch(folder.as_std_path(), RecursiveMode::NonRecursive);
                }
            }
            for target in &config.targets {
                let file = files.entry(target.file()).or_default();
                if let Err(error) = self.tend(target, file, tick, &mut notices) {
                    notices.extend(news(&mut file.trouble, &target.path, Some(&error)));
                }
            }
            notices.into_iter().try_for_each(&mut tell)?;
            // The pause also keeps a busy folder from being looked at once for each of its events.
            std::thread::sleep(POLL);
            if files.values().all(|file| file.due.is_none()) {
                let _ = woken.recv_timeout(TICK);
            }
        }
        Ok(())
    }

    /// Judges one file if that is due.
    fn tend(
        &self,
        target: &Target,
        file: &mut Watched,
        tick: bool,
        notices: &mut Vec<Notice>,
    ) -> Result<()> {
        let (store, path, now) = (self.store()?, &*target.path, Instant::now());
        let stamp = ReportFile::open(&target.path).and_then(|file| file.stamp()).ok();
        let audit = file.audited.is_none_or(|at| now - at >= AUDIT);
        let ledger = store.ledger(path)?;
        let waits = || store.waiting_targets().map(|paths| paths.contains(&Some(target.file())));
        // Known damage stays as it is until the file moves, or `accept` clears it.
        let hopeful = target.on_change == OnChange::Restore
            || ledger.as_ref().is_none_or(|it| it.damage.is_none());
        if std::mem::replace(&mut file.stamp, stamp) != stamp {
            file.due = Some((file.due.map_or(now, |(since, _)| since), now));
            file.trouble.iter_mut().for_each(String::clear);
        } else if audit || (tick && hopeful && (file.trouble.is_some() || waits()?)) {
            file.due.get_or_insert((now, now));
        }
        let Some((since, still)) = file.due else { return Ok(()) };
        let short = ledger.is_some_and(|it| stamp.is_none_or(|stamp| stamp.size() < it.mark()));
        // A file that is long enough is taken in at once at the start, before it can be overwritten.
        let first = file.audited.is_none();
        if now - still < QUIET
            && now - since < RESTLESS * if short { 10 } else { 1 }
            && (short || !first)
        {
            return Ok(());
        }
        file.due = None;
        if audit {
            file.audited = Some(now);
        }

        let mut tell = |kind, reason, message: String, hint| {
            notices.push(notice(kind, path, reason, message, hint))
        };
        let Verdict { reason, adopted, message, hint, diagnosis, .. } =
            self.examine(&store, target, if audit { Depth::Full } else { Depth::Quick }, false)?;
        if first {
            tell(NoticeKind::Watching, None, format!("watching {path}"), None);
        }
        if adopted > 0 {
            store.sync()?;
            tell(
                NoticeKind::TextAdopted,
                None,
                format!("{path} gained {adopted} bytes of other text"),
                None,
            );
        }
        let restorable = diagnosis.is_some()
            || store.ledger(path)?.is_some_and(|it| it.restoring || it.unsynced.is_some());
        let restore = restorable && target.on_change == OnChange::Restore;
        match (std::mem::replace(&mut file.trouble, message.clone()), message) {
            (told, Some(message)) if told.as_ref() != Some(&message) => {
                let kind = if reason == Some(Reason::LockTimeout) {
                    NoticeKind::Failed
                } else {
                    NoticeKind::TargetDamaged
                };
                tell(kind, reason, message, hint.filter(|_| !restore));
            }
            (Some(_), None) => {
                tell(NoticeKind::TargetSound, None, format!("{path} is sound again"), None)
            }
            _ => {}
        }
        let saved = if restore {
            let restored = self.restore(&Restore::new(path.as_str()))?;
            let kept = restored
                .quarantine
                .map(|copy| format!("; what it held is in {copy}"))
                .unwrap_or_default();
            tell(
                NoticeKind::TargetRestored,
                reason,
                format!("{path} was restored{kept}"),
                restored.hint,
            );
            file.trouble = None;
            restored.delivery.saved
        } else if reason.is_none() && waits()? {
            self.flush_one(&store, Some(path))?.saved
        } else {
            0
        };
        if saved > 0 {
            tell(
                NoticeKind::ReportAppended,
                None,
                format!("held reports saved to {path}: {saved}"),
                None,
            );
        }
        Ok(())
    }
}

fn notice(
    kind: NoticeKind,
    path: &Utf8Path,
    reason: Option<Reason>,
    message: String,
    hint: Option<String>,
) -> Notice {
    Notice { at: SystemTime::now().into(), kind, path: path.to_owned(), reason, message, hint }
}

/// A notice of `error`, unless it is the one last `told`.
fn news(told: &mut Option<String>, path: &Utf8Path, error: Option<&Error>) -> Option<Notice> {
    let before = std::mem::replace(told, error.map(|error| error.message.clone()));
    let error = error.filter(|_| before != *told)?;
    Some(notice(
        NoticeKind::Failed,
        path,
        Some(error.reason()),
        error.message.clone(),
        Some(error.hint.clone()),
    ))
}
