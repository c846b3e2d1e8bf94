//! A small copy of large data, on which restarts are cheap.

use std::ops::Range;

use crate::emission::Observations;
use crate::{Result, memory};

/// How long a stretch of a long sequence is taken at a time.
const STRETCH: usize = 1000;

pub(super) struct Subsample {
    values: Vec<f64>,
    features: usize,
    lengths: Vec<usize>,
    labels: Option<Vec<i32>>,
    weights: Vec<f64>,
}

impl Subsample {
    /// Evenly spread stretches, or with `whole` only whole sequences. None if that saves little.
    pub fn of(data: &Observations, states: usize, whole: bool) -> Result<Option<Self>> {
        let (steps, features) = (data.steps(), data.features());
        let budget = (steps / 16).min(2_000_000 / features.max(20)).max(16_000).max(200 * states);
        if steps < 2 * budget {
            return Ok(None);
        }
        let size = if whole { usize::MAX } else { STRETCH };
        let (mut picked, mut owed) = (Vec::<(usize, Range<usize>)>::new(), 0.0);
        for (sequence, span) in
            data.spans().enumerate().filter(|(sequence, _)| data.weight(*sequence) > 0.0)
        {
            for stretch in span
                .clone()
                .step_by(size)
                .map(|first| first..span.end.min(first.saturating_add(size)))
            {
                owed += stretch.len() as f64 * budget as f64 / steps as f64;
                if owed > 0.0 {
                    owed -= stretch.len() as f64;
                    picked.push((sequence, stretch));
                }
            }
        }
        let rows = || picked.iter().flat_map(|(_, stretch)| stretch.clone());
        if rows().count() * 2 > steps {
            return Ok(None);
        }
        let mut values = memory::zeros(&[rows().count(), features], "a sample of the data")?;
        for (step, row) in rows().zip(values.chunks_exact_mut(features)) {
            row.iter_mut()
                .enumerate()
                .for_each(|(feature, value)| *value = data.value(step, feature));
        }
        Ok(Some(Self {
            values,
            features,
            labels: data.labels().map(|labels| rows().map(|step| labels[step]).collect()),
            lengths: picked.iter().map(|(_, stretch)| stretch.len()).collect(),
            weights: picked.iter().map(|&(sequence, _)| data.weight(sequence)).collect(),
        }))
    }

    pub fn observations(&self) -> Result<Observations<'_>> {
        let data = Observations::rows(&self.values, self.features)?
            .with_lengths(self.lengths.iter().copied())?
            .with_weights(&self.weights)?;
        self.labels.as_ref().map_or(Ok(data.clone()), |labels| data.with_labels(labels))
    }
}
