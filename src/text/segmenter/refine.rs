//! What happens to the best path's tokens afterwards: removed words are split, and the modes add
//! or substitute dictionary words.

use std::ops::Range;

use super::{Mode, Segmenter, Span};
use crate::text::bits::set_bits;
use crate::text::model::alphabet::{Class, shape};
use crate::text::model::lexicon::MAX_WORD;
use crate::text::rules::gaps::{Gap, Gaps};
use crate::text::rules::phrases::Mark;
use crate::text::rules::unicode::cluster_end;
use crate::text::rules::units::Units;

/// Takes tokens as ranges of units, and appends spans of code points.
pub struct Refiner<'a> {
    pub segmenter: &'a Segmenter,
    pub codes: &'a [u32],
    pub units: &'a Units,
    pub gaps: &'a Gaps,
    pub spans: &'a mut Vec<Span>,
}

impl Refiner<'_> {
    pub fn refine(&mut self, tokens: &[Span], mode: Mode) {
        if mode == Mode::All {
            return self.push_all_words();
        }
        // Most tokens are too short for anything to happen to them.
        let longest_kept = match mode {
            _ if self.segmenter.phrases.has_removed => 0,
            Mode::Search if !self.segmenter.phrases.has_forced => 2,
            _ => 1,
        };
        let starts = &self.units.starts[..];
        for &[start, end] in tokens {
            if end - start > longest_kept {
                self.push_token(start..end, mode);
            } else {
                self.spans.push([starts[start], starts[end]]);
            }
        }
    }

    /// Calls `cut` with each code point before which a removed word is split.
    pub fn for_each_forced_cut(&mut self, tokens: &[Span], mut cut: impl FnMut(usize)) {
        for &[start, end] in tokens {
            self.push_token(start..end, Mode::Default);
            self.spans.drain(..).skip(1).for_each(|[start, _]| cut(start));
        }
    }

    fn span(&self, units: &Range<usize>) -> Span {
        [self.units.starts[units.start], self.units.starts[units.end]]
    }

    #[inline]
    fn is_removed(&self, units: &Range<usize>) -> bool {
        let (phrases, [start, end]) = (&self.segmenter.phrases, self.span(units));
        phrases.has_removed && phrases.get(&self.codes[start..end]) == Mark::Removed
    }

    #[inline]
    fn push_token(&mut self, token: Range<usize>, mode: Mode) {
        if self.is_removed(&token) {
            return self.split_removed(token, mode);
        }
        match mode {
            Mode::Search if token.len() > 2 || self.segmenter.phrases.has_forced => {
                self.push_inner_words(&token)
            }
            Mode::Known if token.len() > 1 => return self.push_known_words(token, Mode::Default),
            Mode::KnownSearch => return self.push_known_words(token, Mode::Search),
            _ => {}
        }
        self.spans.push(self.span(&token));
    }

    /// Splits where the two halves are the likeliest words, or else into grapheme clusters.
    #[cold]
    fn split_removed(&mut self, token: Range<usize>, mode: Mode) {
        const UNKNOWN: i16 = 256;
        let cost = |part: Range<usize>| {
            let word = self.segmenter.model.lexicon.get(&self.units.symbols[part]);
            if word.exists() { word.cost() } else { UNKNOWN }
        };
        let gaps = self.free_gaps(token.start + 1..token.end);
        if let Some(gap) = gaps.min_by_key(|&gap| cost(token.start..gap) + cost(gap..token.end)) {
            self.push_token(token.start..gap, mode);
            return self.push_token(gap..token.end, mode);
        }
        let [mut start, end] = self.span(&token);
        while start < end {
            let next = cluster_end(&self.codes[..end], start);
            self.spans.push([std::mem::replace(&mut start, next), next]);
        }
    }

    /// The gaps that are not inside a number, a Latin word or a cluster.
    fn free_gaps(&self, gaps: Range<usize>) -> impl Iterator<Item = usize> + use<'_> {
        gaps.filter(|&gap| !self.units.is_inner(gap))
    }

    /// The ends of the dictionary's and the user's words of two or more units that begin at `start`
    /// and end by `limit`, as a bit for each length.
    #[inline(always)]
    fn word_lengths(&self, start: usize, limit: usize) -> u64 {
        if self.units.is_inner(start) {
            return 0;
        }
        let Segmenter { model, phrases } = self.segmenter;
        let limit = limit.min(start + MAX_WORD);
        // Like the model, this never looks across the places where a text may be split.
        let classes = &self.units.classes[start..limit];
        let wall = classes.iter().position(|&class| class <= Class::FullStop);
        let len = wall.map_or(classes.len(), |at| at + usize::from(classes[at] == Class::FullStop));
        let mut lengths = model.lexicon.word_lengths(&self.units.symbols[start..][..len]);
        if phrases.has_forced | phrases.has_removed {
            let [from, to] = self.span(&(start..limit));
            let mut unit = start + 1;
            for (end, mark) in (from + 1..).zip(phrases.prefixes(&self.codes[from..to])) {
                if self.units.starts[unit] == end {
                    match mark {
                        Mark::Forced if end > from + 1 => lengths |= 1 << (unit - start),
                        Mark::Removed => lengths &= !(1 << (unit - start)),
                        _ => {}
                    }
                    unit += 1;
                }
            }
        }
        if self.units.is_spelled_out {
            let inner = set_bits(lengths).filter(|len| self.units.is_inner(start + len));
            lengths &= !inner.fold(0, |all, len| all | 1 << len);
        }
        lengths
    }

    /// The shorter words inside a token, in order of start and then length.
    fn push_inner_words(&mut self, token: &Range<usize>) {
        for start in token.clone() {
            let mut lengths =
                self.word_lengths(start, token.end - usize::from(start == token.start));
            // The Latin words of a phrase are words in their own right.
            let is_word = matches!(self.units.symbols[start], shape::WORD | shape::ACRONYM);
            lengths |= u64::from(is_word && token.len() > 1) << 1;
            for len in set_bits(lengths) {
                self.spans.push(self.span(&(start..start + len)));
            }
        }
    }

    /// A token as it is if it is a known word, or else the longest known words that spell it.
    fn push_known_words(&mut self, token: Range<usize>, then: Mode) {
        if (token.start + 1..token.end).all(|gap| self.gaps.get(gap) == Gap::Join) {
            return self.push_token(token, then);
        }
        let mut start = token.start;
        while start < token.end {
            let longest = set_bits(self.word_lengths(start, token.end)).last();
            let end = longest.map_or_else(|| self.unit_end(start), |len| start + len);
            self.push_token(start..end, then);
            start = end;
        }
    }

    fn unit_end(&self, start: usize) -> usize {
        self.free_gaps(start + 1..self.units.len()).next().unwrap_or(self.units.len())
    }

    /// Every known word anywhere, and each unit that is in none of them.
    fn push_all_words(&mut self) {
        let mut covered = 0;
        for start in 0..self.units.len() {
            for len in set_bits(self.word_lengths(start, self.units.len())) {
                self.spans.push(self.span(&(start..start + len)));
                covered = covered.max(start + len);
            }
            if covered <= start {
                covered = self.unit_end(start);
                self.spans.push(self.span(&(start..covered)));
            }
        }
    }
}
