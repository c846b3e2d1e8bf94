//! Lays a transition matrix out as the vectors that the kernels read.
//!
//! Target states are cut into panels of one vector. A panel is a list of entries, each a vector
//! of weights that multiplies either one source state (spread over the lanes) or a run of
//! consecutive source states (a piece of a diagonal). A run that would stick out of the row is
//! turned: it wraps round within the row's first or last vector.

use std::collections::BTreeMap;

use super::form::{Form, width_for};
use crate::Result;
use crate::memory::Aligned;

/// Which way a recursion runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

/// A panel's entries: single sources from `first`, runs from `runs`, and turned runs from `turned`,
/// up to `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Panel {
    pub first: usize,
    pub runs: usize,
    pub turned: usize,
    pub end: usize,
}

/// Where each transition goes, whatever form its weight takes.
#[derive(Debug)]
pub(crate) struct Layout {
    pub states: usize,
    /// The padded number of states.
    pub width: usize,
    /// If every panel lists the same sources `0..depth`, that depth.
    pub dense_depth: Option<usize>,
    pub panels: Vec<Panel>,
    /// Each entry's source state, or that of its first lane. A run that is not turned lies within
    /// `width`.
    pub sources: Vec<u32>,
    /// For each stored value of the matrix, `entry * lanes + lane`.
    pub slots: Vec<usize>,
}

impl Layout {
    /// For a matrix that stores these `count` entries, each a row and a column.
    pub fn new(
        states: usize,
        entries: impl Iterator<Item = (usize, usize)> + Clone,
        count: usize,
        is_left_right: bool,
        direction: Direction,
    ) -> Self {
        let moves = || {
            entries.clone().map(|(row, column)| match direction {
                Direction::Forward => (row, column),
                Direction::Backward => (column, row),
            })
        };
        if states > Self::always_dense_up_to(is_left_right) && count * 5 <= states * states * 3 {
            let listed = Self::listed(states, moves());
            // The dense kernel does about two entries in the time of one listed entry.
            if listed.sources.len() * 2 <= listed.panels.len() * states || is_left_right {
                return listed;
            }
        }
        Self::dense(states, moves())
    }

    /// The most states that are laid out densely however few entries there are.
    #[inline(always)]
    pub fn always_dense_up_to(is_left_right: bool) -> usize {
        // A left-right chain sums in the wide form, where every entry is dear.
        if is_left_right { 4 } else { 8 }
    }

    /// How many target states a vector holds.
    pub fn lanes(&self) -> usize {
        self.width.min(8)
    }

    fn dense(states: usize, moves: impl Iterator<Item = (usize, usize)>) -> Self {
        let width = width_for(states);
        let lanes = width.min(8);
        let depth = if states <= 8 { states.next_power_of_two().max(2) } else { states };
        let ends = (1..=width / lanes).map(|count| count * depth);
        let mut slots = Vec::with_capacity(states * states);
        moves.for_each(|(source, target)| {
            slots.push((target / 8 * depth + source) * lanes + target % 8)
        });
        Self {
            states,
            width,
            dense_depth: Some(depth),
            panels: ends
                .map(|end| Panel { first: end - depth, runs: end, turned: end, end })
                .collect(),
            sources: (0..width / lanes).flat_map(|_| 0..depth as u32).collect(),
            slots,
        }
    }

    fn listed(states: usize, moves: impl Iterator<Item = (usize, usize)>) -> Self {
        let width = width_for(states);
        let mut by_panel = vec![Vec::new(); width / 8];
        let mut slots = Vec::new();
        for (index, (source, target)) in moves.enumerate() {
            by_panel[target / 8].push((source, target % 8, index));
            slots.push(0);
        }
        let (mut panels, mut sources) = (Vec::new(), Vec::new());
        for moves in by_panel {
            let entries = group(&moves, width);
            let first = sources.len();
            let from = |kind| first + entries.range(..(kind, 0)).count();
            let (runs, turned) = (from(Kind::Run), from(Kind::Turned));
            for ((_, source), members) in entries {
                members
                    .into_iter()
                    .for_each(|(lane, index)| slots[index] = sources.len() * 8 + lane);
                sources.push(source as u32);
            }
            panels.push(Panel { first, runs, turned, end: sources.len() });
        }
        Self { states, width, dense_depth: None, panels, sources, slots }
    }

    /// The matrix's `values` in this layout, each entry as one vector for each plane of `form`.
    pub fn pack(&self, values: &[f64], form: Form) -> Result<Aligned> {
        let lanes = self.lanes();
        let size = lanes * form.planes();
        let mut weights = Aligned::zeros(self.sources.len() * size)?;
        let all = &mut *weights;
        if form != Form::Scaled {
            all.chunks_exact_mut(size).for_each(|entry| form.fill(entry, 0.0));
        }
        for (&slot, &value) in self.slots.iter().zip(values) {
            let entry = slot >> lanes.trailing_zeros();
            form.put(&mut all[entry * size..][..size], slot & (lanes - 1), value);
        }
        Ok(weights)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Single,
    Run,
    Turned,
}

/// Entries by kind and source, each with its `(lane, index)` members.
type Entries = BTreeMap<(Kind, usize), Vec<(usize, usize)>>;

/// Groups one panel's `(source, lane, index)` moves into few entries.
fn group(moves: &[(usize, usize, usize)], width: usize) -> Entries {
    let run_of = |source: usize, lane| match source.checked_sub(lane) {
        Some(first) if first + 8 <= width => (Kind::Run, first),
        _ => (Kind::Turned, source - source % 8 + (source + 8 - lane) % 8),
    };
    let mut run_sizes = BTreeMap::<_, usize>::new();
    for &(source, lane, _) in moves {
        *run_sizes.entry(run_of(source, lane)).or_default() += 1;
    }
    let grouped = |use_runs: bool| {
        let mut entries = Entries::new();
        for &(source, lane, index) in moves {
            let run = run_of(source, lane);
            let entry = if use_runs && run_sizes[&run] >= 3 { run } else { (Kind::Single, source) };
            entries.entry(entry).or_default().push((lane, index));
        }
        entries
    };
    std::cmp::min_by_key(grouped(false), grouped(true), Entries::len)
}
