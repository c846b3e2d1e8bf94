//! Turning code points into units, the steps of the hidden Markov model.
//!
//! A unit is a Chinese character, a sign, a grapheme cluster, a run of white space or an atom such
//! as a number. Nothing is ever cut inside one.

use super::atoms;
use super::unicode::{Kind, cluster_end, kind};
use crate::text::model::alphabet::{Alphabet, Class, Symbol, shape};
use crate::text::pages::set_len;

/// What the rules say about the place before a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Gap {
    Free,
    Cut,
    Join,
}

/// A scanned text. The buffers are reused from one text to the next.
#[derive(Default)]
pub struct Units {
    pub symbols: Vec<Symbol>,
    pub classes: Vec<Class>,
    /// The code point at which each unit starts, and then the text's length.
    pub starts: Vec<usize>,
    /// The place before each unit, and then the end.
    pub gaps: Vec<Gap>,
    /// Which gaps are inside what would have been one unit. Empty unless the text was spelled out.
    pub inner_gaps: Vec<bool>,
}

impl Units {
    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn scan(&mut self, alphabet: &Alphabet, text: &[u32]) {
        self.find_units(alphabet, text);
        self.inner_gaps.clear();
        if !alphabet.folds() {
            self.spell_out(alphabet, text);
        }
    }

    fn find_units(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let room = text.len() + 1;
        set_len(&mut self.symbols, room, 0);
        set_len(&mut self.classes, room, Class::Space);
        set_len(&mut self.starts, room, 0);
        set_len(&mut self.gaps, room, Gap::Cut);
        let (symbols, classes) = (&mut self.symbols[..room], &mut self.classes[..room]);
        let (starts, gaps) = (&mut self.starts[..room], &mut self.gaps[..room]);
        let (mut at, mut count, mut after_wall) = (0, 0, true);
        while let Some(&code) = text.get(at) {
            let (end, symbol) = match alphabet.plain(code) {
                Some(symbol) => (at + 1, symbol),
                None => {
                    let can_extend = count > 0 && symbols[count - 1] != shape::SPACE;
                    if can_extend && kind(code) == Kind::Extend {
                        let end = cluster_end(text, at - 1);
                        if end > at {
                            at = end;
                            continue;
                        }
                    }
                    unusual_unit(alphabet, text, at)
                }
            };
            let class = alphabet.class(symbol);
            let gap = if after_wall | class.stands_alone() { Gap::Cut } else { Gap::Free };
            (symbols[count], classes[count], starts[count], gaps[count]) = (symbol, class, at, gap);
            (at, count, after_wall) = (end, count + 1, class.stands_alone());
        }
        (starts[count], gaps[count]) = (text.len(), Gap::Cut);
        self.symbols.truncate(count);
        self.classes.truncate(count);
        self.starts.truncate(count + 1);
        self.gaps.truncate(count + 1);
    }

    /// Gives every code point its own step and symbol, as the classical model wants, and ties the
    /// steps of one unit together.
    fn spell_out(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let mut gaps = vec![Gap::Join; text.len() + 1];
        let mut classes = vec![Class::Han; text.len()];
        for (&start, &gap) in self.starts.iter().zip(&self.gaps) {
            gaps[start] = gap;
        }
        for (bounds, &class) in self.starts.windows(2).zip(&self.classes) {
            classes[bounds[0]..bounds[1]].fill(class);
        }
        self.inner_gaps.extend(gaps.iter().map(|&gap| gap == Gap::Join));
        (self.gaps, self.classes) = (gaps, classes);
        self.symbols =
            text.iter().map(|&code| alphabet.find(code).unwrap_or(shape::OTHER)).collect();
        self.starts = (0..=text.len()).collect();
    }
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
