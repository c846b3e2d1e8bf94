//! Drawing sequences. Each stretch of steps has a generator of its own, chosen by its position, so
//! a seed gives the same draw on any number of threads.

use bytemuck::Pod;

use super::{Hmm, MarkovChain};
use crate::error::ensure;
use crate::memory::cached;
use crate::random::{Choices, generator};
use crate::{Result, interrupt, parallel};

/// The steps that share a generator, unless they must be a whole sequence.
const STRETCH: usize = 8192;

/// Groups consecutive sequences until each group has a stretch of steps.
fn groups(lengths: &[usize]) -> impl Iterator<Item = &[usize]> {
    let mut steps = 0;
    lengths.split_inclusive(move |length| {
        steps = if steps >= STRETCH { *length } else { steps + length };
        steps >= STRETCH
    })
}

impl MarkovChain {
    /// Fills `states` with consecutive sequences of the given lengths.
    pub fn sample(&self, lengths: &[usize], seed: u64, states: &mut [usize]) -> Result<()> {
        let total = lengths.iter().fold(0usize, |total, &length| total.saturating_add(length));
        ensure!(
            total == states.len(),
            "lengths add up to {total}, but there is room for {} steps",
            states.len()
        );
        let [start, moves] = &**cached(&self.0.choices, || {
            let moves = Choices::new((0..self.states()).map(|state| self.transition().row(state)));
            Ok(Box::new([Choices::dense(self.start(), self.states()), moves]))
        })?;
        let walk = |job: usize, lengths: &[usize], states: &mut [usize]| {
            let mut random = generator(seed, 2 * job);
            for sequence in parallel::split(states, lengths.iter().copied()) {
                let Some((first, rest)) = sequence.split_first_mut() else { continue };
                let mut state = start.draw(0, &mut random);
                *first = state;
                for stretch in rest.chunks_mut(STRETCH) {
                    for slot in &mut *stretch {
                        state = moves.draw(state, &mut random);
                        *slot = state;
                    }
                    if stretch.len() == STRETCH {
                        interrupt::check()?;
                    }
                }
            }
            Ok(())
        };
        // Sharing out even one job costs as much as a dozen steps.
        if total < STRETCH {
            return walk(0, lengths, states);
        }
        let sizes = groups(lengths).map(|group| group.iter().sum());
        let jobs = groups(lengths).zip(parallel::split(states, sizes));
        parallel::map(jobs.enumerate(), |(job, (lengths, states))| walk(job, lengths, states))
            .map(drop)
    }
}

impl Hmm {
    /// Fills `states` and `observations` with consecutive sequences of the given lengths.
    pub fn sample(
        &self,
        lengths: &[usize],
        seed: u64,
        states: &mut [usize],
        observations: &mut [f64],
    ) -> Result<()> {
        self.sample_as(lengths, seed, states, observations, |value| value)
    }

    /// Like [`Self::sample`], converting each value to another eight-byte type while it is in cache.
    pub fn sample_as<T: Pod + Send>(
        &self,
        lengths: &[usize],
        seed: u64,
        states: &mut [usize],
        observations: &mut [T],
        convert: impl Fn(f64) -> T + Sync,
    ) -> Result<()> {
        const { assert!(size_of::<T>() == 8 && align_of::<T>() == align_of::<f64>()) };
        let (emission, steps) = (self.emission(), states.len());
        ensure!(
            steps.checked_mul(emission.features()) == Some(observations.len()),
            "there is not one observation's room for each state"
        );
        self.chain().sample(lengths, seed, states)?;
        let emit = |job: usize, states: &[usize], out: &mut [T]| {
            emission.sample(
                states,
                &mut generator(seed, 2 * job + 1),
                bytemuck::cast_slice_mut(out),
            )?;
            out.iter_mut().for_each(|value| *value = convert(bytemuck::cast(*value)));
            Ok(())
        };
        if (1..STRETCH).contains(&steps) && lengths.len() == 1 {
            return emit(0, states, observations);
        }
        let (mut states, mut observations) = (&*states, observations);
        let mut lengths = lengths.iter().copied().filter(|&length| length > 0);
        let jobs = std::iter::from_fn(|| {
            let size = match emission.look_back() {
                0 => Some(states.len().min(STRETCH)).filter(|&size| size > 0),
                _ => lengths.next(),
            }?;
            states.split_off(..size).zip(observations.split_off_mut(..size * emission.features()))
        });
        parallel::map(jobs.enumerate(), |(job, (states, out))| emit(job, states, out)).map(drop)
    }
}
