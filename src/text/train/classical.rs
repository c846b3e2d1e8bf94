//! The classical segmenter: a generative model of characters, by counting.

use super::corpus::Vocabulary;
use super::set_corpus_words;
use crate::Result;
use crate::text::learn::counts::Counts;
use crate::text::model::alphabet::{Alphabet, shape};
use crate::text::model::lexicon::Lexicon;
use crate::text::model::{Model, STATES, word_chain};

const SCALE: f32 = 256.0;
/// No step or emission costs more nats than this, so that the rules always outweigh them.
const FLOOR: f64 = -14.0;
const ADD_ONE: f64 = 1.0;

/// The probabilities of a segmenter that was trained by counting. The states are B, M, E and S.
#[derive(Clone, Debug)]
pub struct Probabilities {
    /// Of the first state.
    pub start: Vec<f64>,
    /// Of each step, row by row.
    pub transition: Vec<f64>,
    /// The characters that the corpus had.
    pub characters: Vec<char>,
    /// For each character, its probability under each state.
    pub emission: Vec<f64>,
}

pub fn train(corpus: &[Vec<String>]) -> Result<Model> {
    let mut model = Model::blank(Alphabet::new(None), Lexicon::with_capacity(0, 0), SCALE);
    let mut vocabulary = Vocabulary::default();
    let sentences = super::read_main_corpus(&mut vocabulary, corpus)?;
    vocabulary.spell(&mut model, std::iter::empty())?;
    vocabulary.free_joining_signs(&mut model);
    let mut counts = Counts::new(STATES, model.alphabet.len())?;
    for sentence in &sentences {
        counts.add(vocabulary.steps(sentence).map(|(symbol, state)| (symbol.into(), state)));
    }
    let words = super::corpus_words(&model, &vocabulary, &sentences);
    set_corpus_words(&mut model.lexicon, &words, None);

    let mut chain = counts.chain(word_chain(), 0.0);
    chain.weights_mut().for_each(|weight| *weight = weight.max(FLOOR));
    model.set_chain(chain);
    let emission = counts.emission(shape::COUNT, ADD_ONE);
    for (row, probabilities) in
        model.symbol_rows[shape::COUNT..].iter_mut().zip(emission.chunks(STATES))
    {
        let highest = probabilities.iter().copied().fold(0.0, f64::max);
        for (weight, probability) in row.0[STATES..].iter_mut().zip(probabilities) {
            *weight =
                (libm::log(probability / highest).max(FLOOR) * f64::from(SCALE)).round() as i16;
        }
    }
    model.counts = Some(counts);
    Ok(model)
}

pub fn probabilities(model: &Model) -> Option<Probabilities> {
    let counts = model.counts.as_ref()?;
    let mut chain = counts.chain(word_chain(), 0.0);
    chain.weights_mut().for_each(|weight| *weight = libm::exp(*weight));
    Some(Probabilities {
        start: chain.start,
        transition: chain.transition,
        characters: model
            .alphabet
            .characters()
            .iter()
            .filter_map(|&code| char::from_u32(code))
            .collect(),
        emission: counts.emission(shape::COUNT, ADD_ONE),
    })
}
