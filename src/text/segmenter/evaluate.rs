//! Scoring a segmenter against a segmented corpus.

use rustc_hash::FxHashMap;

use super::{Mode, Segmenter};
use crate::Result;
use crate::error::ensure;
use crate::text::rules::units::Units;

/// Counts from comparing a segmenter's words with the right ones, span by span.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// Words in the corpus.
    pub gold: usize,
    /// Words that the segmenter gave.
    pub predicted: usize,
    /// Words that both have.
    pub correct: usize,
    /// Words of the corpus that are not in the segmenter's word list.
    pub unseen: usize,
    /// Those of them that it found.
    pub unseen_correct: usize,
    /// Predicted words that overlap a right word with neither holding the other.
    pub crossings: usize,
    /// The right words, the predicted words and how often, the commonest first.
    pub mistakes: Vec<(Vec<String>, Vec<String>, usize)>,
}

impl Evaluation {
    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        2.0 * self.correct as f64 / (self.gold + self.predicted) as f64
    }
}

/// How many words of each side it takes until both end at the same place.
fn take_until_aligned<'w, 'a>(mut gold: &'w [&'a str], mut predicted: &'w [&'a str]) -> [usize; 2] {
    let (mut taken, mut lead) = ([0, 0], 0isize);
    loop {
        let side = usize::from(lead > 0);
        let words = if side == 0 { &mut gold } else { &mut predicted };
        let Some(word) = words.split_off_first() else { return taken };
        lead += if side == 0 { word.len() as isize } else { -(word.len() as isize) };
        taken[side] += 1;
        if lead == 0 {
            return taken;
        }
    }
}

/// How many predicted words cross a right one, where the two sides share only their outer ends.
fn crossings(gold: &[&str], predicted: &[&str]) -> usize {
    let ends = |words: &[&str]| -> Vec<usize> {
        words
            .iter()
            .scan(0, |end, word| {
                *end += word.len();
                Some(*end)
            })
            .collect()
    };
    let (gold_ends, mut start) = (ends(gold), 0);
    let crosses = |&end: &usize| {
        let next = gold_ends.partition_point(|&gold_end| gold_end <= start);
        start = end;
        // Unless it is the whole stretch, one of its own ends lies inside a right word.
        gold_ends[next] < end && predicted.len() > 1
    };
    ends(predicted).into_iter().filter(crosses).count()
}

impl Segmenter {
    /// Joins the words of each sentence, cuts it again, and compares.
    pub fn evaluate(&self, gold: &[Vec<String>]) -> Result<Evaluation> {
        let texts: Vec<String> = gold.iter().map(|words| words.concat()).collect();
        let predicted =
            self.cut_batch(&texts.iter().map(String::as_str).collect::<Vec<_>>(), Mode::Default)?;
        let (mut score, mut units) = (Evaluation::default(), Units::default());
        let mut mistakes = FxHashMap::<_, usize>::default();
        for (gold, predicted) in gold.iter().zip(&predicted) {
            crate::interrupt::check()?;
            let gold: Vec<&str> =
                gold.iter().map(String::as_str).filter(|word| !word.is_empty()).collect();
            score.gold += gold.len();
            score.predicted += predicted.len();
            let (mut gold, mut predicted) = (&gold[..], &predicted[..]);
            while !gold.is_empty() {
                let [from_gold, from_predicted] = take_until_aligned(gold, predicted);
                let (right, given);
                ((right, gold), (given, predicted)) =
                    (gold.split_at(from_gold), predicted.split_at(from_predicted));
                let unseen = right.iter().filter(|word| !self.knows(word, &mut units)).count();
                score.unseen += unseen;
                if right == given {
                    score.correct += 1;
                    score.unseen_correct += unseen;
                } else {
                    score.crossings += crossings(right, given);
                    *mistakes.entry((right.to_vec(), given.to_vec())).or_default() += 1;
                }
            }
        }
        ensure!(score.gold > 0, "the corpus has no words");
        let mut mistakes: Vec<_> = mistakes.into_iter().collect();
        mistakes.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let owned = |words: Vec<&str>| words.into_iter().map(String::from).collect();
        score.mistakes = mistakes
            .into_iter()
            .map(|((right, given), count)| (owned(right), owned(given), count))
            .collect();
        Ok(score)
    }
}
