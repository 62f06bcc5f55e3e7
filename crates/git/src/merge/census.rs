//! Counting lines across whole files, to decide what the merge of a single part cannot.
//!
//! A note has no id. After a rebase, a rotation or a move into an entry, the two sides have one
//! note at different places. It is taken for a copy if its line is unique on its own side and the
//! other side has it too. A line that its own side has twice is a stock phrase, and proves nothing.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use tsuiki_core::Text;
use tsuiki_core::change::Likeness;

use super::align::{is_fence, is_heading, key_of};
use super::plan::{Output, Piece, Plan, Span};
use super::rotations::{Holder, Rotations};
use super::sides::{Side, Sides};
use crate::lines::json_bodies;

/// Where one line is found.
#[derive(Debug, Default)]
struct Count {
    /// How often each input has it, with the rotated files that only that side has.
    inputs: Sides<u32>,
    /// How often the other rotated files have it. They are read only if that can matter.
    in_older_rotations: u32,
    /// Whether the result has it apart from the notes that are still to be written.
    is_in_result: bool,
}

impl Count {
    fn is_gone_from_a_side(&self) -> bool {
        self.inputs.base > 0 && self.inputs.ours.min(self.inputs.theirs) == 0
    }
}

/// The counts of the lines that a plan leaves open.
pub(super) struct Census<'a> {
    counts: HashMap<u64, Count>,
    files: Sides<Text<'a>>,
}

/// What a line of a note is to the rest of the merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// The result has this very line already.
    Copy,
    /// It has no letters, or is a stock phrase that both sides added. It goes with the lines around
    /// it.
    Unclear,
    New,
}

/// One line of a note.
struct NoteLine {
    range: Range<u64>,
    key: Option<u64>,
    verdict: Verdict,
    is_own_section: bool,
}

impl<'a> Census<'a> {
    pub(super) fn take(
        plan: &Plan,
        files: Sides<Text<'a>>,
        rotations: &Rotations,
    ) -> io::Result<Self> {
        let mut census = Self { counts: HashMap::new(), files };
        census.add_open_lines(plan)?;
        if census.counts.is_empty() {
            return Ok(census);
        }
        census.count(files.base, |count| count.inputs.base += 1)?;
        for side in [Side::Ours, Side::Theirs] {
            let file = *files.get(side);
            census.count(file, |count| *count.inputs.get_mut(side) += 1)?;
            // The plan has no say in these, so their lines are in the result.
            let mut count_as_written = |text: Text<'_>| {
                census.count(text, |count| {
                    *count.inputs.get_mut(side) += 1;
                    count.is_in_result = true;
                })
            };
            count_as_written(Text::new(&json_bodies(file)?, file.encoding()))?;
            for rotated in rotations.0.iter().filter(|rotated| rotated.holder == Holder::Only(side))
            {
                let blob = rotated.open()?;
                let text = blob.text(rotated.encoding)?;
                count_as_written(text)?;
                count_as_written(Text::new(&json_bodies(text)?, text.encoding()))?;
            }
        }
        if plan.pieces().iter().any(|piece| matches!(piece, Piece::Dispute(_)))
            || census.counts.values().any(Count::is_gone_from_a_side)
        {
            // A rebase may replay a rotation that both sides have, and a stash may hold one without
            // its dated file. Either seems to delete its lines.
            for rotated in rotations.0.iter().filter(|it| !matches!(it.holder, Holder::Only(_))) {
                census.count(rotated.open()?.text(rotated.encoding)?, |count| {
                    count.in_older_rotations += 1
                })?;
            }
        }
        census.count_fixed(plan)?;
        Ok(census)
    }

    /// Writes `plan`, without the copies among its notes.
    pub(super) fn write(&mut self, plan: &Plan, output: &mut Output<'_>) -> io::Result<()> {
        for piece in plan.pieces() {
            match piece {
                Piece::Fixed(span) => output.span(span)?,
                Piece::Note(span) => self.write_note(span, output)?,
                Piece::Dispute(dispute) => match &dispute.otherwise {
                    Some(plan) if dispute.lines.iter().all(|key| self.was_moved(*key)) => {
                        self.write(plan, output)?
                    }
                    _ => output.conflict(dispute)?,
                },
            }
        }
        Ok(())
    }

    /// Starts a count for each line of the notes and disputes in `plan`.
    fn add_open_lines(&mut self, plan: &Plan) -> io::Result<()> {
        for piece in plan.pieces() {
            match piece {
                Piece::Fixed(_) => {}
                Piece::Note(span) => {
                    let mut lines = span.text(self.files).lines();
                    while let Some(line) = lines.next()? {
                        self.counts.extend(
                            Likeness::Letters.key(&line).map(|key| (key, Count::default())),
                        );
                    }
                }
                Piece::Dispute(dispute) => {
                    self.counts.extend(dispute.lines.iter().map(|key| (*key, Count::default())));
                    dispute.otherwise.iter().try_for_each(|plan| self.add_open_lines(plan))?;
                }
            }
        }
        Ok(())
    }

    fn count_fixed(&mut self, plan: &Plan) -> io::Result<()> {
        plan.pieces().iter().try_for_each(|piece| match piece {
            Piece::Fixed(span) => {
                self.count(span.text(self.files), |count| count.is_in_result = true)
            }
            Piece::Note(_) => Ok(()),
            Piece::Dispute(dispute) => {
                dispute.otherwise.iter().try_for_each(|plan| self.count_fixed(plan))
            }
        })
    }

    fn count(&mut self, text: Text<'_>, mut found: impl FnMut(&mut Count)) -> io::Result<()> {
        let mut lines = text.lines();
        while let Some(line) = lines.next()? {
            self.counts.get_mut(&key_of(&line)).map(&mut found);
        }
        Ok(())
    }

    /// Whether a side still has every copy of an old line that it took from its place.
    fn was_moved(&self, key: u64) -> bool {
        let Count { inputs: Sides { base, ours, theirs }, in_older_rotations, .. } =
            self.counts[&key];
        ours.max(theirs) + in_older_rotations >= base.max(1)
    }

    fn write_note(&mut self, note: &Span, output: &mut Output<'_>) -> io::Result<()> {
        let mut judged = Vec::new();
        let mut is_own_section = false;
        let mut lines = note.text(self.files).lines();
        while let Some(line) = lines.next()? {
            let key = Likeness::Letters.key(&line);
            let verdict = key.map_or(Verdict::Unclear, |key| self.judge(key, note.side));
            // A new section or code block is written whole, whichever lines it shares with others.
            is_own_section |= is_fence(&line) || (is_heading(&line) && verdict != Verdict::Copy);
            judged.push(NoteLine { range: line.range.clone(), key, verdict, is_own_section });
        }
        let has = |wanted| judged.iter().any(|line| line.verdict == wanted);
        if has(Verdict::Copy) && !has(Verdict::New) {
            return Ok(());
        }
        let mut kept = Plan::default();
        for NoteLine { range, key, verdict, is_own_section } in judged {
            if verdict != Verdict::Copy || is_own_section {
                kept.push(Piece::Fixed(Span { side: note.side, range }));
                if let Some(count) = key.and_then(|key| self.counts.get_mut(&key)) {
                    count.is_in_result = true;
                }
            }
        }
        self.write(&kept, output)
    }

    fn judge(&self, key: u64, side: Side) -> Verdict {
        let count @ Count { inputs, is_in_result, in_older_rotations } = &self.counts[&key];
        let (own, other) = (*inputs.get(side), *inputs.get(side.other()));
        match (is_in_result, own) {
            (true, 1) => Verdict::Copy,
            // Its own side has moved it, and the other has rotated it away.
            (false, 1) if count.is_gone_from_a_side() && *in_older_rotations > 0 => Verdict::Copy,
            (true, _) if other > inputs.base => Verdict::Unclear,
            _ => Verdict::New,
        }
    }
}
