//! Adding and removing the user's words.

use std::sync::Arc;

use super::Segmenter;
use crate::Result;
use crate::error::ensure;
use crate::text::model::alphabet::{Symbol, shape};
use crate::text::model::lexicon::MAX_WORD;
use crate::text::model::word::{Word, tag_group};
use crate::text::rules::phrases::Mark;
use crate::text::rules::unicode::{Kind, codes, kind};
use crate::text::rules::units::Units;

/// The most characters in a user's word.
pub const MAX_USER_WORD: usize = 256;

/// A line of a dictionary.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// The word. White space around it is ignored.
    pub word: String,
    /// Its count in a corpus of 60 million words, which is the scale of jieba's dictionary.
    pub frequency: Option<f64>,
    /// Its part of speech, as jieba spells it.
    pub tag: Option<String>,
}

impl From<&str> for Entry {
    fn from(word: &str) -> Self {
        Self { word: word.into(), ..Self::default() }
    }
}

impl Entry {
    pub(in crate::text) fn check_frequency(&self) -> Result<()> {
        let frequency = self.frequency.unwrap_or(0.0);
        ensure!(
            frequency.is_finite() && frequency >= 0.0,
            "the frequency of {:?} must be zero or more and finite, not {frequency}",
            self.word
        );
        Ok(())
    }
}

/// The code points of a word that can be matched.
pub(super) fn checked(word: &str) -> Result<Vec<u32>> {
    let trimmed = codes(word.trim_matches(|character: char| kind(character.into()) == Kind::Space));
    ensure!(!trimmed.is_empty(), "a word cannot be blank, as {word:?} is");
    ensure!(
        trimmed.len() <= MAX_USER_WORD,
        "a word has at most {MAX_USER_WORD} characters, and the one beginning {:?} has {}",
        word.chars().take(12).collect::<String>(),
        trimmed.len()
    );
    let is_line_break = |code: &u32| [u32::from('\n'), u32::from('\r')].contains(code);
    ensure!(
        !trimmed.iter().any(is_line_break),
        "a word cannot hold a line break, as {word:?} does"
    );
    Ok(trimmed)
}

impl Segmenter {
    /// Adds a word. Without a frequency it is one token wherever it occurs. With one it competes
    /// with its context, unless it is not purely Chinese. A frequency of zero removes it.
    ///
    /// Clones of this segmenter are not changed.
    pub fn add_word(&mut self, entry: &Entry) -> Result<()> {
        entry.check_frequency()?;
        let word = checked(&entry.word)?;
        let mark = match entry.frequency {
            Some(0.0) => return self.remove_word(&entry.word),
            Some(frequency) if self.can_compete(&word) => {
                self.enter(&word, frequency, entry.tag.as_deref())
            }
            _ => Mark::Forced,
        };
        if self.phrases.get(&word) != mark {
            Arc::make_mut(&mut self.phrases).set(&word, mark);
        }
        Ok(())
    }

    /// Makes sure that a word of two or more characters never comes out as one token.
    pub fn remove_word(&mut self, word: &str) -> Result<()> {
        let word = checked(word)?;
        let symbols = self.exact_symbols(&word).filter(|symbols| symbols.len() > 1);
        if let Some(symbols) = symbols.filter(|symbols| self.model.lexicon.get(symbols).exists()) {
            Arc::make_mut(&mut self.model).lexicon.set(&symbols, Word::NONE);
        }
        Arc::make_mut(&mut self.phrases).set(&word, Mark::Removed);
        Ok(())
    }

    /// The frequency of a word in the word list, to within 8%, if it is there.
    pub fn frequency(&self, word: &str) -> Option<f64> {
        let word = self.model.lexicon.get(&self.exact_symbols(&codes(word))?);
        word.exists().then(|| word.frequency())
    }

    /// The symbols of a word in which no character is known by its shape alone.
    fn exact_symbols(&self, word: &[u32]) -> Option<Vec<Symbol>> {
        let alphabet = &self.model.alphabet;
        word.iter().map(|&code| alphabet.find(code).filter(|_| alphabet.wants(code))).collect()
    }

    fn can_compete(&self, word: &[u32]) -> bool {
        self.model.counts.is_none()
            && word.len() <= MAX_WORD
            && word.iter().all(|&code| kind(code) == Kind::Ideograph)
    }

    /// Puts a word of ideographs in the lexicon, and returns the mark that it still needs.
    fn enter(&mut self, word: &[u32], frequency: f64, tag: Option<&str>) -> Mark {
        let model = Arc::make_mut(&mut self.model);
        let symbols: Option<Vec<Symbol>> =
            word.iter().map(|&code| model.add_character(code)).collect();
        let Some(symbols) = symbols else { return Mark::Forced };
        let (known, new) =
            (model.lexicon.get(&symbols), Word::new(frequency, tag.map_or(0, tag_group), 0));
        // An entry that only repeats the word list, as most of a general dictionary does, says
        // nothing new. The corpus's own words have had their frequencies raised.
        let repeats = new.cost() == known.cost() || known.seen() > 0 && new.cost() > known.cost();
        if !repeats {
            let tag = if known.exists() { known.tag() } else { new.tag() };
            let word = Word::new(frequency.max(known.frequency()), tag, known.seen());
            model.lexicon.set(&symbols, word.with_user_flag());
        }
        Mark::None
    }

    /// Whether the model's word list has this word, or one of the same shape.
    pub(super) fn knows(&self, word: &str, units: &mut Units) -> bool {
        let word = codes(word);
        units.scan(&self.model.alphabet, &word);
        let is_exact = !units
            .symbols
            .iter()
            .any(|symbol| [shape::RARE_IDEOGRAPH, shape::OTHER].contains(symbol));
        is_exact && self.model.lexicon.get(&units.symbols).exists()
            || self.phrases.get(&word) == Mark::Forced
    }
}
