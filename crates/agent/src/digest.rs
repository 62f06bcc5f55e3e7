//! What the agents did in a stretch of time: trouble first, then the work by branch, then totals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use tsuiki_host::reply::Record;
use tsuiki_host::request::{Log, Moment};
use tsuiki_host::{Error, Host, Meta, Outcome, ReportId, Result, Target, Timestamp};

use crate::hook::silent_turns;
use crate::project::{Route, Whereabouts};
use crate::text::shorten;
use crate::work;

/// The most bytes that are taken of an answer's first line.
const ANSWER_LEN: usize = 400;

/// Which work to sum up.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DigestRequest {
    /// From when. With `None`, from the start of today, or of the day that `until` names.
    pub since: Option<Moment>,
    /// Up to when. With `None`, up to now.
    pub until: Option<Moment>,
    /// Every project, and not only the one that the working folder is in.
    pub all: bool,
}

/// The work of a stretch of time.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Digest {
    /// Its first second.
    pub since: Timestamp,
    /// Its last second.
    pub until: Timestamp,
    /// The project's file. `None` if it covers every project.
    pub file: Option<Utf8PathBuf>,
    /// What needs a look.
    pub trouble: Vec<Trouble>,
    /// The work, with the branch that was first worked on first.
    pub branches: Vec<Branch>,
    /// In US dollars, of the reports that have a cost.
    pub cost: Option<f64>,
    /// In seconds, of the reports that have a duration.
    pub duration: Option<f64>,
    /// The files that more than one conversation wrote.
    pub shared_files: Vec<SharedFile>,
}

/// One thing that needs a look.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trouble {
    /// What kind of thing it is.
    pub kind: TroubleKind,
    /// What happened, and the next command if there is one.
    pub message: String,
}

tsuiki_core::named_enum! {
    /// The kinds of [`Trouble`].
    pub enum TroubleKind {
        /// A file is damaged, or reports wait.
        Held = "held",
        /// A change was undone, or lines were lost.
        Changed = "changed",
        /// A task failed.
        Failed = "failed",
        /// A turn has done work and given no answer.
        Silent = "silent",
    }
}

/// The work on one branch of one project.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Branch {
    /// The session that it was filed for, which names the project.
    pub session: Option<String>,
    /// `None` for work outside git.
    pub branch: Option<String>,
    /// Oldest first.
    pub work: Vec<Work>,
}

/// One report.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Work {
    /// Its number.
    pub report: ReportId,
    /// When it was taken.
    pub at: Timestamp,
    /// The request, or else the task's title.
    pub request: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The first line of the answer that has a word.
    pub answer: String,
    /// The files that it wrote.
    pub files: Vec<String>,
}

/// A file that several conversations wrote.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SharedFile {
    /// The session that names its project.
    pub session: Option<String>,
    /// Its name in that project.
    pub file: String,
    /// How many wrote it.
    pub conversations: usize,
}

/// Sums up the work that `request` asks for. Outside any project, that is every project's.
pub fn digest(host: &Host, request: &DigestRequest) -> Result<Digest> {
    let project = match Whereabouts::here(host.home()).route(None) {
        _ if request.all => None,
        Route { stray: Some(stray), .. } => return Err(stray.error(host.home())),
        Route { session, .. } => session.and_then(|it| host.home().destination(None, Some(&it))),
    };
    let until = request.until.map_or(SystemTime::now().into(), Moment::end);
    let since = request.since.unwrap_or_else(|| Moment::day_of(until)).start();
    let file = project.as_ref().map(|target| target.path.to_path_buf());
    let (trouble, branches, shared_files) = Default::default();
    let mut digest =
        Digest { since, until, file, trouble, branches, cost: None, duration: None, shared_files };
    digest.add_trouble_with_files(host, project.as_ref())?;

    let mut log = Log::default().since(since.into()).until(until.into());
    log.target = digest.file.as_ref().map(ToString::to_string);
    let mut writers = BTreeMap::<_, BTreeSet<_>>::new();
    host.log(&log, |record| {
        if !record.is_from_file {
            for file in files_of(&record.meta).into_iter().filter(|it| !work::is_count_of_rest(it))
            {
                writers
                    .entry((record.session.clone(), file))
                    .or_default()
                    .insert(conversation_of(&record).to_owned());
            }
            digest.add_work(record);
        }
        Ok::<_, Error>(())
    })?;
    for ((session, file), conversations) in writers.into_iter().filter(|(_, it)| it.len() > 1) {
        digest.shared_files.push(SharedFile { session, file, conversations: conversations.len() });
    }
    for turn in silent_turns(host.home(), since).into_iter().filter(|turn| turn.since <= until) {
        let reports_to = host.home().destination(None, turn.session.as_deref());
        if digest.covers(reports_to.as_ref().map(|target| &*target.path)) {
            digest.note(TroubleKind::Silent, turn.to_string());
        }
    }
    Ok(digest)
}

impl Digest {
    fn covers(&self, path: Option<&Utf8Path>) -> bool {
        self.file.as_deref().is_none_or(|file| path == Some(file))
    }

    fn note(&mut self, kind: TroubleKind, message: String) {
        self.trouble.push(Trouble { kind, message });
    }

    /// Adds damaged files, held reports and undone changes. The first two are listed even if they
    /// began before the digest does, since they still need a person.
    fn add_trouble_with_files(&mut self, host: &Host, project: Option<&Target>) -> Result<()> {
        let (status, see) = (host.status()?, host.home().command(&["status"]));
        for verdict in status.damaged {
            if let Some(message) = verdict.message.filter(|_| self.covers(Some(&verdict.path))) {
                self.note(TroubleKind::Held, format!("{message}; see {see}"));
            }
        }
        let held = status.held.iter().filter(|it| self.covers(it.report.target.as_deref())).count();
        match held + status.spooled.len() {
            0 => {}
            1 => {
                self.note(TroubleKind::Held, format!("a report is not in its file yet; see {see}"))
            }
            count => self.note(
                TroubleKind::Held,
                format!("{count} reports are not in their file yet; see {see}"),
            ),
        }
        for target in project.map_or_else(|| host.home().targets(), |it| Ok(vec![it.clone()]))? {
            for (at, sentence) in host.mishaps(&target, self.since)? {
                if at <= self.until {
                    self.note(TroubleKind::Changed, sentence);
                }
            }
        }
        Ok(())
    }

    fn add_work(&mut self, record: Record) {
        let Record { meta, session, .. } = &record;
        for (total, key) in [(&mut self.cost, "cost"), (&mut self.duration, "duration")] {
            // On the command line, every value is text.
            let number = meta.get(key).and_then(|value| value.to_string().parse::<f64>().ok());
            if let Some(number) = number.filter(|it| it.is_finite()) {
                *total.get_or_insert(0.0) += number;
            }
        }
        let request = meta.request().unwrap_or(&record.title).to_owned();
        if record.outcome == Outcome::Failed {
            self.note(TroubleKind::Failed, format!("{request} failed"));
        }
        let lines = record.body.as_deref().unwrap_or_default().lines();
        let first = lines.map(str::trim).find(|line| line.contains(char::is_alphanumeric));
        let answer = shorten(first.unwrap_or_default().trim_start_matches(['#', ' ']), ANSWER_LEN);
        let Some(report) = record.report.id else { return };
        let work = Work {
            report,
            at: record.at,
            request,
            outcome: record.outcome,
            answer,
            files: files_of(meta),
        };
        let branch = meta.text(Meta::BRANCH).map(str::to_owned);
        match self.branches.iter_mut().rfind(|it| (&it.session, &it.branch) == (session, &branch)) {
            Some(known) => known.work.push(work),
            None => {
                self.branches.push(Branch { session: session.clone(), branch, work: vec![work] })
            }
        }
    }
}

fn files_of(meta: &Meta) -> Vec<String> {
    meta.text(Meta::FILES)
        .into_iter()
        .flat_map(|files| files.split(", "))
        .map(str::to_owned)
        .collect()
}

/// A hook's task is named after its tool, its conversation and its request. Any other stands alone.
fn conversation_of(record: &Record) -> &str {
    let is_of_hook = record.meta.text(Meta::TOOL).is_some_and(|tool| record.task.starts_with(tool));
    record
        .task
        .rsplit_once('-')
        .filter(|_| is_of_hook)
        .map_or(&record.task, |(conversation, _)| conversation)
}
