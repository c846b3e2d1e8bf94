//! Training a tagger by either method.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::features::{Describer, LOWER, SHAPE, SIGNATURE};
use super::{MAX_TAGS, SCALE, Tagger};
use crate::error::ensure;
use crate::text::learn::chain::ChainWeights;
use crate::text::learn::counts::Counts;
use crate::text::learn::crf::{self, Example, Settings, WINDOW, quantise};
use crate::text::{Method, Progress};
use crate::{Result, interrupt, memory};

/// Two adjacent words are a feature if the corpus has them this often.
const COMMON_PAIR: usize = 3;
const EMISSION_PSEUDOCOUNT: f64 = 0.001;
const TRANSITION_PSEUDOCOUNT: f64 = 0.1;

/// Numbers strings in the order that they first come.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<String, u32>,
    names: Vec<String>,
    counts: Vec<u32>,
}

impl Numbering {
    fn count(&mut self, name: &str) -> u32 {
        let number = self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.into(), self.names.len() as u32);
            self.names.push(name.into());
            self.counts.push(0);
            self.names.len() as u32 - 1
        });
        self.counts[number as usize] += 1;
        number
    }
}

/// A tagged corpus as numbers. Row numbers are the words', the features' and then the pairs'.
struct Corpus {
    tags: Vec<String>,
    words: Numbering,
    features: Vec<String>,
    /// The common pairs of adjacent words, sorted.
    pairs: Vec<[u32; 2]>,
    /// For each word, the rows of its features.
    rows: Vec<Vec<u32>>,
    sentences: Vec<Vec<(usize, usize)>>,
}

impl Corpus {
    fn new(sentences: &[Vec<(String, String)>], method: Method) -> Result<Self> {
        let tags: BTreeSet<&str> = sentences.iter().flatten().map(|(_, tag)| &tag[..]).collect();
        let tags: Vec<String> = tags.into_iter().map(String::from).collect();
        ensure!(!tags.is_empty(), "the corpus has no words");
        ensure!(
            tags.len() <= MAX_TAGS,
            "a tagger has at most {MAX_TAGS} tags, and the corpus has {}: each pair must be (word, tag)",
            tags.len()
        );
        let mut words = Numbering::default();
        let mut number = |(word, tag): &(String, String)| {
            (words.count(word) as usize, tags.partition_point(|other| other < tag))
        };
        let sentences: Vec<Vec<_>> =
            sentences.iter().map(|sentence| sentence.iter().map(&mut number).collect()).collect();
        let neighbours = sentences.iter().flat_map(|sentence| sentence.array_windows());
        let mut pairs: Vec<_> =
            neighbours.map(|[first, second]| [first.0 as u32, second.0 as u32]).collect();
        pairs.sort_unstable();
        let common = pairs
            .chunk_by(|a, b| a == b)
            .filter(|run| method == Method::Crf && run.len() >= COMMON_PAIR);
        let pairs = common.map(|run| run[0]).collect();

        let (mut all, mut describer) = (Numbering::default(), Describer::default());
        let mut rows = vec![Vec::new(); words.names.len()];
        for (word, rows) in words.names.iter().zip(&mut rows) {
            interrupt::check()?;
            describer.describe(word, |name| rows.push(all.count(name)));
        }
        // An affix that only one word has says no more than that word does.
        let mut features = Vec::new();
        let renumber = |(name, count): (String, u32)| {
            let wanted = match method {
                Method::Crf => {
                    count > 1 || name.starts_with(LOWER) && name[1..].contains(char::is_lowercase)
                }
                Method::Counts => name.starts_with([SHAPE, SIGNATURE]),
            };
            wanted.then(|| {
                features.push(name);
                (words.names.len() + features.len() - 1) as u32
            })
        };
        let numbers: Vec<Option<u32>> =
            all.names.into_iter().zip(all.counts).map(renumber).collect();
        for rows in &mut rows {
            *rows = rows.iter().filter_map(|&row| numbers[row as usize]).collect();
        }
        Ok(Self { tags, words, features, pairs, rows, sentences })
    }

    fn row_count(&self) -> usize {
        self.words.names.len() + self.features.len() + self.pairs.len()
    }

    fn discriminate(
        &self,
        epochs: usize,
        seed: u64,
        progress: Progress,
    ) -> Result<(Vec<f32>, ChainWeights)> {
        let example = |sentence: &Vec<(usize, usize)>| {
            let mut example = Example::default();
            for (step, &(word, tag)) in sentence.iter().enumerate() {
                let next = sentence.get(step + 1).map(|&(next, _)| [word as u32, next as u32]);
                let pair = next.and_then(|pair| self.pairs.binary_search(&pair).ok());
                let own = [Some(word), pair.map(|pair| self.row_count() - self.pairs.len() + pair)];
                let own = own.into_iter().flatten().map(|row| row as u32);
                example.push(tag, self.rows[word].iter().copied().chain(own));
            }
            example
        };
        let examples: Vec<Example> = self.sentences.iter().map(example).collect();
        let settings = Settings { epochs, rate: 0.15, margin: 2.0, dropout: 0.3, seed };
        let chain = ChainWeights::free(self.tags.len());
        let (mut weights, chain) =
            crf::train(&examples, self.row_count(), &chain, settings, progress)?;
        // A known word's row takes in those of its features, so that tagging it is one look-up.
        let width = WINDOW * self.tags.len();
        let (words, features) = weights.split_at_mut(self.rows.len() * width);
        for (sum, rows) in words.chunks_mut(width).zip(&self.rows) {
            for &row in rows {
                let row = &features[(row as usize - self.rows.len()) * width..][..width];
                sum.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight);
            }
        }
        Ok((weights, chain))
    }

    /// The words seen once stand in, by their forms, for those never seen.
    fn count(&self) -> Result<(Vec<f32>, ChainWeights)> {
        let states = self.tags.len();
        let mut counts = Counts::new(states, self.row_count())?;
        for sentence in &self.sentences {
            counts.add(sentence.iter().copied());
            for &(word, tag) in sentence.iter().filter(|(word, _)| self.words.counts[*word] == 1) {
                self.rows[word].iter().for_each(|&row| counts.add_emission(row as usize, tag));
            }
        }
        let mut weights = memory::zeros::<f32>(&[self.row_count(), WINDOW, states], "the weights")?;
        let emission = counts.emission(0, EMISSION_PSEUDOCOUNT);
        let seen = counts.symbol_totals();
        for ((row, probabilities), seen) in
            weights.chunks_mut(WINDOW * states).zip(emission.chunks(states)).zip(seen)
        {
            for (weight, &probability) in
                row[states..].iter_mut().zip(probabilities).filter(|_| seen > 0)
            {
                *weight = libm::log(probability) as f32;
            }
        }
        Ok((weights, counts.chain(ChainWeights::free(states), TRANSITION_PSEUDOCOUNT)))
    }
}

impl Tagger {
    /// Learns from sentences of `(word, tag)`. The same seed gives the same tagger.
    pub fn train(
        sentences: &[Vec<(String, String)>],
        method: Method,
        epochs: usize,
        seed: u64,
        progress: Progress,
    ) -> Result<Self> {
        ensure!(epochs > 0, "epochs must be at least 1");
        let corpus = Corpus::new(sentences, method)?;
        let (weights, chain) = match method {
            Method::Crf => corpus.discriminate(epochs, seed, progress)?,
            Method::Counts => corpus.count()?,
        };
        let weights =
            weights.chunks(corpus.tags.len()).flat_map(|step| quantise(step, SCALE)).collect();
        Self::assemble(
            corpus.tags,
            corpus.words.names,
            corpus.features,
            &corpus.pairs,
            weights,
            chain,
        )
    }
}
