//! A segmented corpus as symbols.

use rustc_hash::FxHashMap;

use crate::error::ensure;
use crate::text::model::alphabet::{Class, Symbol, shape};
use crate::text::model::track::MAX_UNITS;
use crate::text::model::{Model, states_of_word};
use crate::text::rules::unicode::{Kind, codes, is_bracket, kind};
use crate::text::rules::units::Units;
use crate::{Result, interrupt};

/// A sign may be inside a word if that is over one in this many of its uses, and of all words.
const JOINING_USES: u64 = 50;
const JOINING_WORDS: u64 = 20_000;

/// The distinct words of all corpora, numbered.
#[derive(Default)]
pub struct Vocabulary<'a> {
    numbers: FxHashMap<&'a str, u32>,
    words: Vec<&'a str>,
    counts: Vec<u64>,
    /// The symbols of each word, once [`Self::spell`] has run.
    pub spellings: Vec<Vec<Symbol>>,
}

/// A sentence as numbers of words.
pub type Sentence = Vec<u32>;

impl<'a> Vocabulary<'a> {
    /// Numbers the words of a corpus. White space ends a sentence, as it does when cutting.
    pub fn read(&mut self, corpus: &'a [Vec<String>]) -> Result<Vec<Sentence>> {
        let is_blank =
            |word: &String| !word.is_empty() && word.chars().all(|c| kind(c.into()) == Kind::Space);
        let mut sentences = Vec::new();
        for words in corpus.iter().flat_map(|sentence| sentence.split(is_blank)) {
            interrupt::check()?;
            let words = words.iter().filter(|word| !word.is_empty());
            sentences.push(words.map(|word| self.number(word)).collect::<Sentence>());
        }
        sentences.retain(|sentence| !sentence.is_empty());
        Ok(sentences)
    }

    fn number(&mut self, word: &'a str) -> u32 {
        let number = *self.numbers.entry(word).or_insert_with(|| {
            self.words.push(word);
            self.counts.push(0);
            self.words.len() as u32 - 1
        });
        self.counts[number as usize] += 1;
        number
    }

    /// Adds the characters of these words and of `others` to the model, the commonest first so that
    /// their weights share cache lines, and spells every word.
    pub fn spell(
        &mut self,
        model: &mut Model,
        others: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mut counts = FxHashMap::<char, u64>::default();
        let counted = self.words.iter().copied().zip(self.counts.iter().copied());
        for (word, count) in counted.chain(others.map(|word| (word, 1))) {
            word.chars().for_each(|character| *counts.entry(character).or_default() += count);
        }
        let mut characters: Vec<_> = counts.into_iter().collect();
        characters.sort_unstable_by_key(|&(character, count)| (u64::MAX - count, character));
        for (character, _) in characters {
            if model.alphabet.wants(character.into()) {
                model.add_character(character.into());
            }
        }
        model.alphabet.index_variants();
        let mut units = Units::default();
        for word in &self.words {
            units.scan(&model.alphabet, &codes(word));
            ensure!(
                units.len() <= MAX_UNITS,
                "the corpus has a word of more than {MAX_UNITS} characters, beginning {:?}: \
                 its words must be separated by spaces",
                word.chars().take(12).collect::<String>()
            );
            self.spellings.push(units.symbols.to_vec());
        }
        Ok(())
    }

    /// Lets the model decide about the signs that the corpus uses inside words. Brackets are left
    /// out, since a corpus that numbers its lists `1)` would teach it `2031)` as well.
    pub fn free_joining_signs(&self, model: &mut Model) {
        let mut uses = vec![[0u64; 2]; model.alphabet.len()];
        for (spelling, &count) in self.spellings.iter().zip(&self.counts) {
            // Whole words and addresses stand alone whatever the model says.
            if spelling.iter().any(|symbol| [shape::WORD, shape::OTHER].contains(symbol)) {
                continue;
            }
            for &symbol in spelling {
                uses[usize::from(symbol)][usize::from(spelling.len() > 1)] += count;
            }
        }
        let words: u64 = self.counts.iter().sum();
        let mut joining = Vec::new();
        for (symbol, [alone, inside]) in uses.into_iter().enumerate().skip(shape::COUNT) {
            let joins = inside * JOINING_USES > alone && inside * JOINING_WORDS > words;
            let is_bracket = is_bracket(model.alphabet.characters()[symbol - shape::COUNT]);
            if joins && !is_bracket && model.alphabet.class(symbol as Symbol) == Class::Alone {
                joining.push((symbol as Symbol, Class::Joining));
            }
        }
        model.alphabet.set_classes(joining);
    }

    pub fn spelling(&self, word: u32) -> &[Symbol] {
        &self.spellings[word as usize]
    }

    /// The symbol and state of each unit.
    pub fn steps(&self, words: &[u32]) -> impl Iterator<Item = (Symbol, usize)> {
        let spellings = words.iter().map(|&word| self.spelling(word));
        spellings.flat_map(|symbols| symbols.iter().copied().zip(states_of_word(symbols.len())))
    }

    /// Numbers the pairs of adjacent symbols in the order that they come.
    pub fn pairs<'s>(
        &self,
        sentences: impl Iterator<Item = &'s Sentence>,
    ) -> FxHashMap<[Symbol; 2], u32> {
        let mut pairs = FxHashMap::default();
        for sentence in sentences {
            let mut previous = None;
            for (symbol, _) in self.steps(sentence) {
                if let Some(previous) = previous.replace(symbol) {
                    let next = pairs.len() as u32;
                    pairs.entry([previous, symbol]).or_insert(next);
                }
            }
        }
        pairs
    }

    /// Splits sentences into the stretches that the decoder would see.
    pub fn stretches<'s>(&self, model: &Model, sentences: &'s [Sentence]) -> Vec<&'s [u32]> {
        let mut stretches = Vec::new();
        for sentence in sentences {
            let (mut start, mut units) = (0, 0);
            for (at, &word) in sentence.iter().enumerate() {
                let spelling = self.spelling(word);
                units += spelling.len();
                let is_full = sentence
                    .get(at + 1)
                    .is_none_or(|&next| units + self.spelling(next).len() > MAX_UNITS);
                if is_full || model.alphabet.class(spelling[spelling.len() - 1]) == Class::FullStop
                {
                    stretches.push(&sentence[start..=at]);
                    (start, units) = (at + 1, 0);
                }
            }
        }
        stretches
    }
}
