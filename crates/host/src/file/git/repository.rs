//! A file's repository: what is remembered of it, and waiting while git is at work there.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use tsuiki_core::change::{Action, GitFacts, Likeness, Occasion, compare, count_lacking, decide};
use tsuiki_core::{Reason, Timestamp};
use tsuiki_fault as fault;
use tsuiki_git::{Blob, ObjectId, Position, Stash, Tracked, operation_in, refs_fingerprint};

use crate::file::lock::Locked;
use crate::home::Target;
use crate::{Error, Result};

/// How long to wait for a git command that is replacing the file.
pub(super) const COMMAND_TIME: Duration = Duration::from_secs(2);
/// For how long after a write to its index git may be in the middle of a command. A stash, for one,
/// writes the index, reads the file and then resets it, and holds no lock in between.
const QUIET_TIME: Duration = Duration::from_millis(250);
/// How many checked commits are remembered.
const MAX_CHECKED_COMMITS: usize = 16;

/// What the store keeps of a file's repository, as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::file) struct Memory {
    pub(super) git_dir: Utf8PathBuf,
    /// When tsuiki began to follow git, in Unix seconds. Earlier commits are not judged.
    pub(super) since: i64,
    /// Commits that were found, or accepted, to drop no text from the file, latest first. They and
    /// their ancestors are not judged again.
    #[serde(rename = "vetted")]
    pub(super) checked_commits: Vec<ObjectId>,
    /// A fingerprint of git's index when the file was last judged. Every git command that writes
    /// the file writes the index too.
    pub(super) index: Option<u64>,
    /// The commit that was then checked out.
    pub(super) commit: Option<ObjectId>,
    /// A fingerprint of the branches and stashes when the reports that the working file lacks were
    /// last located. `None` means that they must be located again.
    pub(super) refs: Option<u64>,
    /// The file's versions in the stashes at that time. A pop may bring one back.
    pub(super) stashes: Vec<ObjectId>,
    /// The stashed versions that `edits` does not allow. A pop of one is still damage, and not
    /// git's work.
    pub(super) damaged_stashes: Vec<ObjectId>,
}

impl Memory {
    fn is_index_locked(&self) -> bool {
        self.git_dir.join("index.lock").exists()
    }
}

/// A file's repository: where git stood when this value was made, and what is remembered of earlier
/// looks.
pub(in crate::file) struct Repository<'a> {
    pub(super) target: &'a Target,
    pub(super) memory: Memory,
    position: Position,
    tracked: OnceCell<Tracked>,
}

/// What changes in a repository whenever git may have written the file or lost a report. A hook
/// compares it without opening the store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RepoFingerprint {
    git_dir: Utf8PathBuf,
    index: Option<u64>,
    commit: Option<ObjectId>,
    /// The branches and stashes. They matter only while reports are on other branches, since
    /// deleting a branch could lose those.
    refs: Option<u64>,
}

impl RepoFingerprint {
    /// What was last seen of the repository whose [`Memory`] is `json`.
    pub(in crate::file) fn last_seen(json: &str, has_away: bool) -> Option<Self> {
        let Memory { git_dir, index, commit, refs, .. } = serde_json::from_str(json).ok()?;
        Some(Self { git_dir, index, commit, refs: Some(refs?).filter(|_| has_away) })
    }

    /// Whether git has done nothing since. This starts no process.
    pub(crate) fn is_current(&self) -> bool {
        let now = Position::read(&self.git_dir);
        (self.index, &self.commit) == (Some(now.index), &now.head)
            && self.refs.is_none_or(|refs| refs == refs_fingerprint(&self.git_dir))
    }
}

impl<'a> Repository<'a> {
    /// `None` unless the file is set up for git. This fails while git is in the middle of something,
    /// and waits for a command that is quick. Call it before the file is read.
    pub(in crate::file) fn of(file: &Locked<'a>) -> Result<Option<Self>> {
        if !file.target.git {
            return Ok(None);
        }
        let known =
            file.state.git.as_deref().and_then(|json| serde_json::from_str::<Memory>(json).ok());
        let memory = match known.filter(|memory| memory.git_dir.is_dir()) {
            Some(memory) => memory,
            None => {
                // With no repository there, the file is like any other.
                let Ok(tracked) = track(file.target) else { return Ok(None) };
                let git_dir = tracked.repo().git_dir().to_owned();
                let checked_commits = Vec::from_iter(Position::read(&git_dir).head);
                Memory {
                    git_dir,
                    since: Timestamp::from(SystemTime::now()).unix(),
                    checked_commits,
                    ..Memory::default()
                }
            }
        };
        wait_until_idle(file, &memory)?;
        let position = Position::read(&memory.git_dir);
        Ok(Some(Self { target: file.target, memory, position, tracked: OnceCell::new() }))
    }

    /// As [`Self::of`], but it also waits until git has been quiet for a moment. This is for a write
    /// that must not fall between git's reading of the file and its replacing of it.
    pub(in crate::file) fn once_quiet(file: &Locked<'a>) -> Result<Option<Self>> {
        let start = fault::instant();
        loop {
            let Some(repo) = Self::of(file)? else { return Ok(None) };
            let is_recent = |name| repo.wrote_within(name, QUIET_TIME);
            // The end of a commit shows only in the log, and the next command often follows at once.
            if !repo.memory.is_index_locked() && !is_recent("index") && !is_recent("logs/HEAD") {
                return Ok(Some(repo));
            }
            if fault::instant() - start >= COMMAND_TIME {
                return Err(under_way(file, "command"));
            }
            fault::sleep(Duration::from_millis(10));
        }
    }

    /// Whether git has begun nothing since this value was made. This does not wait.
    pub(in crate::file) fn is_still_quiet(&self) -> bool {
        !self.memory.is_index_locked() && Position::read(&self.memory.git_dir) == self.position
    }

    /// Whether git wrote its own file `name` less than `time` ago.
    pub(super) fn wrote_within(&self, name: &str, time: Duration) -> bool {
        let written = self.memory.git_dir.join(name).metadata().and_then(|it| it.modified());
        written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age < time))
    }

    /// Whether git may have written the file since it was last judged.
    pub(in crate::file) fn has_run(&self) -> bool {
        self.memory.index != Some(self.position.index) || self.has_moved()
    }

    /// Whether another commit is checked out than when the file was last judged.
    pub(in crate::file) fn has_moved(&self) -> bool {
        self.memory.commit != self.position.head
    }

    /// Whether git has been at work since this look began, so that what it saw may be half done.
    pub(in crate::file) fn has_run_meanwhile(&self, file: &Locked<'_>) -> Result<bool> {
        wait_until_idle(file, &self.memory)?;
        Ok(Position::read(&self.memory.git_dir) != self.position)
    }

    /// Remembers that the file has been judged as of this look.
    pub(in crate::file) fn note_judged(&mut self, file: &mut Locked<'_>) -> Result<()> {
        self.judged_memory();
        self.save(file)
    }

    /// As [`Self::note_judged`], but the memory is returned as JSON, for the caller to save in its
    /// own transaction.
    pub(in crate::file) fn judged_memory(&mut self) -> Option<String> {
        // A rotated file is looked at so seldom that git's position at the last look says nothing
        // about it.
        if !self.target.is_rotated() {
            self.memory.index = Some(self.position.index);
            self.memory.commit.clone_from(&self.position.head);
        }
        serde_json::to_string(&self.memory).ok()
    }

    /// Has the next look find out where the reports are that the file lacks.
    pub(in crate::file) fn expect_away(&mut self) {
        self.memory.refs = None;
    }

    /// Remembers the file's versions in `stashes`, since a pop before the next look would leave no
    /// trace of them. Returns whether a stash that is new to the memory holds damage.
    pub(in crate::file) fn note_stashes(
        &mut self,
        file: &Locked<'_>,
        stashes: &[Stash],
    ) -> Result<bool> {
        let mut hides_damage = false;
        for Stash { blob, .. } in stashes {
            if !self.memory.stashes.contains(blob) {
                if self.is_damage(file, blob)? {
                    self.memory.damaged_stashes.push(blob.clone());
                    hides_damage = true;
                }
                self.memory.stashes.push(blob.clone());
            }
        }
        Ok(hides_damage)
    }

    /// Forgets the stashes that are gone. The file must have been judged since they went.
    pub(super) fn forget_stashes_other_than(&mut self, present: &[Stash]) {
        let is_present = |blob: &ObjectId| present.iter().any(|stash| stash.blob == *blob);
        self.memory.stashes.retain(is_present);
        self.memory.damaged_stashes.retain(is_present);
    }

    /// Whether the stashed version `blob` is damage: `edits` does not allow it, and it lacks
    /// committed lines that the head has. A version that lacks only uncommitted lines is not, since
    /// it may have been stashed in the middle of a delivery.
    fn is_damage(&self, file: &Locked<'_>, blob: &ObjectId) -> Result<bool> {
        let Some(committed) = self.committed()? else { return Ok(false) };
        let (blob, head) = (self.read(blob)?, file.stored(&file.state.head.spans));
        let (stashed, head) = (file.text(&blob), file.text(&head));
        let lacking_in = |text| count_lacking(file.text(&committed), &[text], Likeness::Exact);
        let change = compare(head, stashed)?;
        let action = decide(Some(&change), GitFacts::NotGits, file.target.edits, Occasion::Idle);
        Ok(action == Action::Hold && lacking_in(stashed)? > lacking_in(head)?)
    }

    /// Records that the checked-out commit and its ancestors need not be judged again.
    pub(in crate::file) fn mark_checked(&mut self) {
        if let Some(head) = &self.position.head {
            self.memory.checked_commits.retain(|known| known != head);
            self.memory.checked_commits.insert(0, head.clone());
            self.memory.checked_commits.truncate(MAX_CHECKED_COMMITS);
        }
    }

    pub(in crate::file) fn save(&self, file: &mut Locked<'_>) -> Result<()> {
        let json = serde_json::to_string(&self.memory).ok();
        if file.state.git == json { Ok(()) } else { file.set(|state| state.git = json) }
    }

    pub(in crate::file) fn tracked(&self) -> Result<&Tracked> {
        if self.tracked.get().is_none() {
            let _ = self.tracked.set(track(self.target)?);
        }
        Ok(self.tracked.get().expect("it was just set"))
    }

    /// The stashes that changed the file, latest first.
    pub(in crate::file) fn stashes(&self) -> Result<Vec<Stash>> {
        Ok(self.tracked()?.stashes()?)
    }

    /// The commit that is checked out. `None` before the first.
    pub(super) fn head(&self) -> Option<&str> {
        self.position.head.as_deref()
    }

    /// The file's blob in `commit`.
    pub(super) fn blob_in(&self, commit: Option<&str>) -> Result<Option<ObjectId>> {
        commit.map_or(Ok(None), |commit| Ok(self.tracked()?.version_in(commit)?))
    }

    /// The file as the checked-out commit has it.
    pub(in crate::file) fn committed(&self) -> Result<Option<Blob>> {
        self.blob_in(self.head())?.map(|blob| self.read(&blob)).transpose()
    }

    /// The versions from which git may yet bring text back: recent ones, branches' and stashes'.
    pub(in crate::file) fn live_versions(&self) -> Result<Vec<Blob>> {
        let tracked = self.tracked()?;
        let mut blobs = BTreeSet::from_iter(tracked.recent_versions()?);
        blobs.extend(tracked.branch_versions()?);
        blobs.extend(self.stashes()?.into_iter().map(|stash| stash.blob));
        blobs.iter().map(|blob| self.read(blob)).collect()
    }

    /// The file as each branch has it.
    pub(in crate::file) fn branch_versions(&self) -> Result<impl Iterator<Item = Result<Blob>>> {
        Ok(self.tracked()?.branch_versions()?.into_iter().map(|blob| self.read(&blob)))
    }

    pub(super) fn read(&self, blob: &ObjectId) -> Result<Blob> {
        Ok(self.tracked()?.read(blob)?)
    }
}

/// Asks git which repository `target` is in. This fails if it is in none.
pub(super) fn track(target: &Target) -> Result<Tracked> {
    Ok(Tracked::of(&target.path, target.encoding)?)
}

/// Waits up to [`COMMAND_TIME`] for a git command to end. It fails at once during a merge, a rebase or
/// the like, since those may wait for a person.
fn wait_until_idle(file: &Locked<'_>, memory: &Memory) -> Result<()> {
    let start = fault::instant();
    let is_as_last_seen =
        || file.target.fingerprint().is_some_and(|now| file.state.fingerprint == Some(now));
    loop {
        let operation = match operation_in(&memory.git_dir) {
            // Most commits are over in a moment.
            Some("commit") if fault::instant() - start < COMMAND_TIME => None,
            Some(operation) => Some(operation),
            // Even `git status` takes this lock, so it counts only if the file has changed too.
            None if !memory.is_index_locked() || is_as_last_seen() => return Ok(()),
            None => (fault::instant() - start >= COMMAND_TIME).then_some("command"),
        };
        if let Some(operation) = operation {
            return Err(under_way(file, operation));
        }
        fault::sleep(Duration::from_millis(10));
    }
}

/// The error for a file that must wait for git's `operation`.
pub(in crate::file) fn under_way(file: &Locked<'_>, operation: &str) -> Error {
    let message = format!("a git {operation} is under way at {}", file.target.path);
    Error::without_hint(Reason::GitInProgress, message)
}
