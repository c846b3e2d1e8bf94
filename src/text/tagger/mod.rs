//! Labelling each word of a sentence.

mod decode;
mod features;
mod names;
mod train;

use std::cell::RefCell;

use fearless_simd::i16x32;
use fearless_simd::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::learn::chain::ChainWeights;
use super::learn::crf::WINDOW;
use crate::error::invalid;
use crate::simd::dispatch;
use crate::simd::prefetch;
use crate::store::{Reader, Writer, consistent};
use crate::{Result, parallel};
use decode::{LANES, Lanes, Steps};
use features::Describer;
use names::Names;

const KIND: &str = "tagger";
/// How many units of weight make a nat.
const SCALE: f32 = 64.0;
/// The most tags that a tagger can have.
pub const MAX_TAGS: usize = 512;
const SENTENCES_PER_JOB: usize = 64;
/// Working space is freed after a sentence of more bytes than this.
const KEPT_BYTES: usize = 1 << 14;

/// Gives each word a part of speech, or any other label.
///
/// ```
/// use hmmrs::text::{Method, Tagger};
///
/// let sentence = [("cats", "NOUN"), ("sleep", "VERB")].map(|(word, tag)| (word.into(), tag.into()));
/// let tagger = Tagger::train(&[sentence.to_vec()], Method::Crf, 10, 0, &|_| Ok(()))?;
/// assert_eq!(tagger.tags()[tagger.tag(&["cats", "sleep"])[1]], "VERB");
/// # Ok::<(), hmmrs::Error>(())
/// ```
pub struct Tagger {
    tags: Vec<String>,
    /// The row of each known word, and of each feature that other words are described by.
    words: Names,
    features: Names,
    /// The row of each common pair of known words, by the rows of the two.
    pairs: FxHashMap<[u32; 2], u32>,
    /// Rows of a weight for each tag at each step of the window, and then a vector of padding.
    weights: Vec<i16>,
    chain: ChainWeights,
    steps: Steps,
}

/// Working space, kept for each thread.
#[derive(Default)]
struct Scratch {
    describer: Describer,
    /// The row of each word that is known.
    known: Vec<Option<u32>>,
    /// The step and row of every feature.
    rows: Vec<(usize, u32)>,
    sums: Vec<Lanes>,
}

#[derive(Serialize, Deserialize)]
struct Fields {
    tags: Vec<String>,
}

impl Tagger {
    fn assemble(
        tags: Vec<String>,
        words: Vec<String>,
        features: Vec<String>,
        pairs: &[[u32; 2]],
        mut weights: Vec<i16>,
        chain: ChainWeights,
    ) -> Result<Self> {
        let (known, named) = (words.len(), words.len() + features.len());
        let rows = named + pairs.len();
        let pairs: FxHashMap<_, _> = pairs.iter().copied().zip(named as u32..).collect();
        let names = Names::new(words, 0)
            .zip(Names::new(features, known))
            .filter(|_| named + pairs.len() == rows);
        let (words, features) =
            names.ok_or_else(|| invalid!("the model file is damaged: it lists a word twice"))?;
        consistent!(weights.len() == rows * WINDOW * tags.len(), "its weights");
        weights.extend([0; LANES]);
        Ok(Self { tags, words, features, pairs, weights, steps: Steps::new(&chain, SCALE), chain })
    }

    /// The tags, in alphabetical order.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// For each word, the index of its tag.
    pub fn tag(&self, words: &[&str]) -> Vec<usize> {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        SCRATCH.with_borrow_mut(|scratch| {
            self.find_rows(words, scratch);
            let path = dispatch!(simd => match self.steps.width {
                1 => self.decode(simd, scratch, words.len(), 1),
                width => self.decode(simd, scratch, words.len(), width),
            });
            if words.iter().map(|word| word.len() + 1).sum::<usize>() > KEPT_BYTES {
                *scratch = Scratch::default();
            }
            path
        })
    }

    /// As [`Self::tag`] for each sentence, on all threads.
    pub fn tag_batch(&self, sentences: &[Vec<&str>]) -> Result<Vec<Vec<usize>>> {
        let tag_all =
            |sentences: &[Vec<&str>]| Ok(sentences.iter().map(|words| self.tag(words)).collect());
        let jobs: Vec<Vec<_>> = parallel::map(sentences.chunks(SENTENCES_PER_JOB), tag_all)?;
        Ok(jobs.into_iter().flatten().collect())
    }

    #[inline(always)]
    fn decode<S: Simd>(
        &self,
        simd: S,
        Scratch { rows, sums, .. }: &mut Scratch,
        steps: usize,
        width: usize,
    ) -> Vec<usize> {
        let states = self.tags.len();
        sums.clear();
        sums.resize((steps + WINDOW - 1) * width, Lanes([0; LANES]));
        for &(step, row) in &*rows {
            let weights = &self.weights[row as usize * WINDOW * states..];
            for (at, sum) in sums[step * width..][..WINDOW * width].iter_mut().enumerate() {
                // Spare lanes take in whatever follows, which Viterbi ignores.
                let weights = &weights[at / width * states + at % width * LANES..][..LANES];
                *sum = Lanes(
                    sum.load(simd).saturating_add(i16x32::from_slice(simd, weights)).to_array(),
                );
            }
        }
        self.steps.best_path(simd, &mut sums[width..][..steps * width], width)
    }

    fn find_rows(&self, words: &[&str], Scratch { describer, known, rows, .. }: &mut Scratch) {
        let width = WINDOW * self.tags.len();
        // Each pass finishes for all words before the next begins, so that cache misses overlap.
        known.clear();
        known.extend(words.iter().map(|word| self.words.row(word)));
        rows.clear();
        let mut found = |step: usize, row: Option<u32>| {
            if let Some(row) = row {
                self.weights[row as usize * width..][..width]
                    .chunks(32)
                    .for_each(|line| prefetch(line.as_ptr()));
                rows.push((step, row));
            }
        };
        known.iter().enumerate().for_each(|(step, &row)| found(step, row));
        for (step, pair) in known.windows(2).enumerate() {
            found(
                step,
                pair[0]
                    .zip(pair[1])
                    .and_then(|(first, second)| self.pairs.get(&[first, second]).copied()),
            );
        }
        for (step, word) in words.iter().enumerate().filter(|&(step, _)| known[step].is_none()) {
            describer.describe(word, |name| found(step, self.features.row(name)));
        }
    }

    /// The bytes of a model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = Writer::default();
        for (array, rows) in [("words", &self.words), ("features", &self.features)] {
            file.put(array, serde_json::Value::from(&rows.names[..]).to_string().as_bytes());
        }
        let mut pairs: Vec<_> = self.pairs.iter().collect();
        pairs.sort_unstable_by_key(|&(_, row)| row);
        file.put("pairs", &pairs.into_iter().flat_map(|(&pair, _)| pair).collect::<Vec<u32>>());
        file.put("weights", &self.weights[..self.weights.len() - LANES]);
        let chain: Vec<f64> = self.chain.clone().weights_mut().map(|weight| *weight).collect();
        file.put("chain", &chain);
        file.finish(KIND, &Fields { tags: self.tags.clone() })
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        const LARGEST_WEIGHT: f64 = 300.0;
        let file = Reader::new(bytes)?;
        let Fields { tags } = file.fields(KIND)?;
        consistent!((1..=MAX_TAGS).contains(&tags.len()), "its tags");
        let names = |array: &str| {
            serde_json::from_slice(file.bytes::<u8>(array)?)
                .map_err(|error| invalid!("the model file is damaged: {error}"))
        };
        let (mut chain, stored) = (ChainWeights::free(tags.len()), file.get::<f64>("chain")?);
        let is_sound = stored.iter().all(|weight| weight.abs() < LARGEST_WEIGHT);
        consistent!(is_sound && stored.len() == chain.weights_mut().count(), "its transitions");
        chain.weights_mut().zip(stored).for_each(|(weight, stored)| *weight = stored);
        let (pairs, weights) = (file.get::<u32>("pairs")?, file.get("weights")?);
        Self::assemble(
            tags,
            names("words")?,
            names("features")?,
            pairs.as_chunks().0,
            weights,
            chain,
        )
    }
}
