//! The segmenter's hidden Markov model: four states, and emission scores summed from hash maps.

pub mod alphabet;
mod cover;
pub mod decode;
pub mod features;
pub mod file;
mod lattice;
pub mod lexicon;
pub mod track;
mod viterbi;
pub mod word;

use fearless_simd::i16x16;
use fearless_simd::prelude::*;

use super::learn::chain::ChainWeights;
use super::learn::counts::Counts;
use alphabet::{Alphabet, Symbol, shape};
use lexicon::Lexicon;
use viterbi::Steps;
use word::Word;

/// The first unit of a longer word.
pub const BEGIN: usize = 0;
pub const MIDDLE: usize = 1;
pub const END: usize = 2;
/// A word of one unit.
pub const SINGLE: usize = 3;
pub const STATES: usize = 4;

/// The states of the units of one word.
pub fn states_of_word(len: usize) -> impl Iterator<Item = usize> {
    (0..len).map(move |at| match (at == 0, at + 1 == len) {
        (true, true) => SINGLE,
        (true, false) => BEGIN,
        (false, true) => END,
        (false, false) => MIDDLE,
    })
}

fn opens_word(state: usize) -> bool {
    state == BEGIN || state == SINGLE
}

/// Zero weights on the steps that spell words, and none on the others.
pub fn word_chain() -> ChainWeights {
    let closes = |state| state == END || state == SINGLE;
    ChainWeights::allowing(STATES, opens_word, |from, to| closes(from) == opens_word(to), closes)
}

/// A feature's weights for the four states at four positions in a row.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Row(pub [i16; 16]);

impl Row {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> i16x16<S> {
        i16x16::load_array_ref(simd, &self.0)
    }
}

#[derive(Clone)]
pub struct Model {
    pub alphabet: Alphabet,
    pub lexicon: Lexicon,
    /// A row for each symbol of the alphabet.
    pub symbol_rows: Vec<Row>,
    pub shared_rows: Box<features::SharedRows>,
    pub steps: Steps,
    /// How many units of weight make a nat.
    pub scale: f32,
    /// How many times too sure of itself training with a margin has made it.
    pub temperature: f32,
    /// What a classical model was made from.
    pub counts: Option<Counts>,
}

impl Model {
    /// A model with no weights yet.
    pub fn blank(alphabet: Alphabet, lexicon: Lexicon, scale: f32) -> Self {
        Self {
            symbol_rows: vec![Row::default(); alphabet.len()],
            shared_rows: bytemuck::zeroed_box(),
            alphabet,
            lexicon,
            steps: Steps::new([0; STATES], [[0; STATES]; STATES], [0; STATES]),
            scale,
            temperature: 1.0,
            counts: None,
        }
    }

    /// Gives a character a symbol that starts with the weights of the shape that stood for it.
    pub fn add_character(&mut self, code: u32) -> Option<Symbol> {
        let symbol =
            self.alphabet.find(code).or_else(|| self.alphabet.add(self.alphabet.fold(code)))?;
        if usize::from(symbol) == self.symbol_rows.len() {
            let alone = self.alphabet.class(symbol).stands_alone();
            let shape = if alone { shape::OTHER } else { shape::RARE_IDEOGRAPH };
            self.symbol_rows.push(self.symbol_rows[usize::from(shape)]);
        }
        Some(symbol)
    }

    /// The start, transition and end weights in nats.
    pub fn chain(&self) -> ChainWeights {
        let mut chain = word_chain();
        let (start, transition, end) = self.steps.weights();
        let stored = start.iter().chain(transition.as_flattened()).chain(&end);
        for (weight, &stored) in chain.weights_mut().zip(stored) {
            *weight += f64::from(stored) / f64::from(self.scale);
        }
        chain
    }

    pub fn set_chain(&mut self, mut chain: ChainWeights) {
        let (mut start, mut transition, mut end) = self.steps.weights();
        let stored = start.iter_mut().chain(transition.as_flattened_mut());
        for (stored, weight) in stored.chain(&mut end).zip(chain.weights_mut()) {
            let scaled = *weight * f64::from(self.scale);
            *stored = if scaled.is_finite() { scaled.round() as i16 } else { 0 };
        }
        self.steps = Steps::new(start, transition, end);
    }
}
