//! Turning code points into units, the steps of the hidden Markov model.
//!
//! A unit is a Chinese character, a sign, a grapheme cluster, a run of white space or an atom such
//! as a number. Nothing is ever cut inside one.

use super::atoms;
use super::unicode::{Kind, cluster_end, kind};
use crate::text::model::alphabet::{Alphabet, Class, Symbol, shape};
use crate::text::pages::Padded;

/// What the rules say about the place before a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Gap {
    #[default]
    Free,
    Cut,
    Join,
}

/// A scanned text. The buffers are reused from one text to the next.
#[derive(Default)]
pub struct Units {
    pub symbols: Padded<Symbol>,
    pub classes: Padded<Class>,
    /// The code point at which each unit starts, and then the text's length.
    pub starts: Padded<usize>,
    /// The place before each unit, and then the end.
    pub gaps: Padded<Gap>,
    /// Which gaps are inside what would have been one unit. Empty unless the text was spelled out.
    pub inner_gaps: Vec<bool>,
}

impl Units {
    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn scan(&mut self, alphabet: &Alphabet, text: &[u32]) {
        self.find_units(alphabet, text);
        self.find_gaps();
        self.inner_gaps.clear();
        if !alphabet.folds() {
            self.spell_out(alphabet, text);
        }
    }

    fn find_units(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let (symbols, classes) = (self.symbols.resize(text.len()), self.classes.resize(text.len()));
        let starts = self.starts.resize(text.len());
        let (mut at, mut count) = (0, 0);
        loop {
            let room = text.len() - at;
            let run = plain_run(
                alphabet,
                text,
                at,
                &mut symbols[count..][..room],
                &mut classes[count..][..room],
                &mut starts[count..][..room],
            );
            (at, count) = (at + run, count + run);
            let Some(&code) = text.get(at) else { break };
            let can_extend = count > 0 && symbols[count - 1] != shape::SPACE;
            if can_extend && kind(code) == Kind::Extend {
                let end = cluster_end(text, at - 1);
                if end > at {
                    at = end;
                    continue;
                }
            }
            let (end, symbol) = unusual_unit(alphabet, text, at);
            (symbols[count], classes[count], starts[count]) = (symbol, alphabet.class(symbol), at);
            (at, count) = (end, count + 1);
        }
        (classes[count], starts[count]) = (Class::Space, text.len());
        self.symbols.resize(count);
        self.classes.resize(count);
        self.starts.resize(count + 1);
    }

    /// Cuts on both sides of whatever stands alone, and at both ends.
    fn find_gaps(&mut self) {
        let (len, classes) = (self.len(), self.classes.padded());
        let gaps = self.gaps.resize(len + 1);
        gaps[0] = Gap::Cut;
        // Whole vectors, so that no loop is left over for the last few.
        for first in (0..len).step_by(32) {
            let (gaps, classes) = (&mut gaps[first + 1..][..32], &classes[first..][..33]);
            let found: [Gap; 32] = std::array::from_fn(|at| {
                let is_cut = classes[at].stands_alone() | classes[at + 1].stands_alone();
                if is_cut { Gap::Cut } else { Gap::Free }
            });
            gaps.copy_from_slice(&found);
        }
    }

    /// Gives every code point its own step and symbol, as the classical model wants, and ties the
    /// steps of one unit together.
    fn spell_out(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let (units, len) = (self.len(), text.len());
        let (gaps, classes) = (self.gaps.resize(len + 1), self.classes.resize(len));
        gaps[len] = Gap::Cut;
        for unit in (0..units).rev() {
            let (codes, gap, class) =
                (self.starts[unit]..self.starts[unit + 1], gaps[unit], classes[unit]);
            gaps[codes.clone()].fill(Gap::Join);
            gaps[codes.start] = gap;
            classes[codes].fill(class);
        }
        self.inner_gaps.extend(self.gaps.iter().map(|&gap| gap == Gap::Join));
        for (symbol, &code) in self.symbols.resize(len).iter_mut().zip(text) {
            *symbol = alphabet.find(code).unwrap_or(shape::OTHER);
        }
        self.starts.resize(len + 1).iter_mut().zip(0..=len).for_each(|(start, at)| *start = at);
    }
}

/// Takes the well-known characters from `first` on, each a unit, and tells how many there were.
#[inline(always)]
fn plain_run(
    alphabet: &Alphabet,
    text: &[u32],
    first: usize,
    symbols: &mut [Symbol],
    classes: &mut [Class],
    starts: &mut [usize],
) -> usize {
    let text = &text[first..];
    for (at, &code) in text.iter().enumerate() {
        let Some(symbol) = alphabet.plain(code) else { return at };
        (symbols[at], classes[at], starts[at]) = (symbol, alphabet.class(symbol), first + at);
    }
    text.len()
}

/// The end and symbol of a unit that is not one well-known character.
#[inline(never)]
fn unusual_unit(alphabet: &Alphabet, text: &[u32], start: usize) -> (usize, Symbol) {
    let run_of = |accept: fn(Kind) -> bool| {
        start + text[start..].iter().take_while(|&&code| accept(kind(code))).count()
    };
    let code = text[start];
    match kind(code) {
        Kind::Space => (run_of(|kind| kind == Kind::Space), shape::SPACE),
        Kind::Letter | Kind::Digit => atoms::scan(text, start),
        Kind::Syllable => {
            (run_of(|kind| matches!(kind, Kind::Syllable | Kind::Extend)), shape::SYLLABLES)
        }
        Kind::Ideograph => (start + 1, alphabet.find(code).unwrap_or(shape::RARE_IDEOGRAPH)),
        Kind::Sign => (start + 1, alphabet.find(code).unwrap_or(shape::OTHER)),
        Kind::Extend | Kind::Other => (cluster_end(text, start), shape::OTHER),
    }
}
