//! Turning code points into units, the steps of the hidden Markov model.
//!
//! A unit is a Chinese character, a sign, a grapheme cluster, a run of white space or an atom such
//! as a number. Nothing is ever cut inside one.

use super::atoms;
use super::unicode::{Kind, cluster_end, kind};
use crate::text::bits::{WORD, set_range};
use crate::text::model::alphabet::{Alphabet, Class, Symbol, shape};
use crate::text::padded::Padded;

/// A scanned text. The buffers are reused from one text to the next.
#[derive(Default)]
pub struct Units {
    pub symbols: Padded<Symbol>,
    /// A space follows the last.
    pub classes: Padded<Class>,
    /// The code point at which each unit starts, and then the text's length.
    pub starts: Padded<usize>,
    /// A bit for each code point that continues a unit.
    pub inner: Padded<u64>,
    /// Whether each code point has a step of its own, even inside a unit.
    pub is_spelled_out: bool,
}

impl Units {
    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn scan(&mut self, alphabet: &Alphabet, text: &[u32]) {
        self.find_units(alphabet, text);
        self.is_spelled_out = !alphabet.folds();
        if self.is_spelled_out {
            self.spell_out(alphabet, text);
        }
    }

    /// Whether the gap before a step is inside a unit.
    #[inline]
    pub fn is_inner(&self, gap: usize) -> bool {
        self.is_spelled_out && self.inner[gap / WORD] >> (gap % WORD) & 1 != 0
    }

    fn find_units(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let (symbols, classes) = (self.symbols.resize(text.len()), self.classes.resize(text.len()));
        let starts = self.starts.resize(text.len() + 1);
        let inner = self.inner.reset(text.len() / WORD + 1);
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
                    set_range(inner, at..end);
                    at = end;
                    continue;
                }
            }
            let (end, symbol) = unusual_unit(alphabet, text, at);
            (symbols[count], classes[count], starts[count]) = (symbol, alphabet.class(symbol), at);
            set_range(inner, at + 1..end);
            (at, count) = (end, count + 1);
        }
        (classes[count], starts[count]) = (Class::Space, text.len());
        self.symbols.truncate(count);
        self.classes.truncate(count);
        self.starts.truncate(count + 1);
    }

    /// Gives every code point its own step and symbol, as the classical model wants.
    #[inline(never)]
    fn spell_out(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let (units, len) = (self.len(), text.len());
        let classes = self.classes.resize(len);
        classes[len] = Class::Space;
        for unit in (0..units).rev() {
            let class = classes[unit];
            classes[self.starts[unit]..self.starts[unit + 1]].fill(class);
        }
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
