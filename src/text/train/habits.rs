//! What a word list says about each character: where in words it stands, and in which kinds.
//!
//! This lets a small corpus teach the model about characters that it never shows.

use crate::text::model::Model;
use crate::text::model::alphabet::{Class, Symbol, shape};
use crate::text::model::lexicon::Lexicon;
use crate::text::model::word::tag_group;

const NUMERALS: &str = "〇○零一二两三四五六七八九十百千万亿廿卅几";
/// How many features describe a character, and how many levels each has.
pub const FEATURES: usize = 9;
pub const LEVELS: usize = 16;

/// Counts of distinct words, but for the last two fields.
#[derive(Clone, Default)]
pub struct Habits {
    words: f64,
    first: f64,
    last: f64,
    /// Words that are another word with this character before or after it.
    prefix: f64,
    suffix: f64,
    surname: f64,
    given_name: f64,
    foreign: f64,
    tag: u8,
    /// How often it is a word, and how often it is part of one.
    alone: f64,
    inside: f64,
}

/// The habits of every symbol.
pub fn survey(lexicon: &Lexicon, symbols: usize) -> Vec<Habits> {
    let singles = lexicon.singles[..symbols].iter();
    let mut all: Vec<Habits> = singles
        .map(|word| Habits { tag: word.tag(), alone: word.frequency(), ..Habits::default() })
        .collect();
    let [person, famous_person, transliteration, place] =
        ["nr", "nrfg", "nrt", "ns"].map(tag_group);
    lexicon.for_each_word(|spelling, word| {
        let (len, tag, frequency) = (spelling.len(), word.tag(), word.frequency());
        if len == 1 {
            return;
        }
        let is_person = tag == person || tag == famous_person;
        let is_foreign = tag == transliteration || len > 3 && (is_person || tag == place);
        let count = |holds: bool| f64::from(u8::from(holds));
        for (at, &symbol) in spelling.iter().enumerate() {
            let habits = &mut all[usize::from(symbol)];
            let (is_first, is_last) = (at == 0, at + 1 == len);
            habits.words += 1.0;
            habits.inside += frequency;
            habits.first += count(is_first);
            habits.last += count(is_last);
            habits.foreign += count(is_foreign);
            if len == 3 && is_person {
                habits.surname += count(is_first);
                habits.given_name += count(!is_first);
            } else if len == 3 {
                habits.prefix += count(is_first && lexicon.get(&spelling[1..]).exists());
                habits.suffix += count(is_last && lexicon.get(&spelling[..2]).exists());
            }
        }
    });
    all
}

impl Habits {
    /// The level of each feature.
    pub fn levels(&self) -> [usize; FEATURES] {
        let odds = |part: f64, rest: f64| {
            (libm::log2((part + 0.5) / (rest + 0.5)).clamp(-6.0, 4.0) + 6.0) as usize
        };
        let share =
            |part: f64| if part == 0.0 { LEVELS - 1 } else { odds(part, self.words - part + 2.0) };
        [
            share(self.prefix),
            share(self.suffix),
            share(self.surname),
            share(self.given_name),
            share(self.foreign),
            odds(self.first, self.last),
            odds(self.alone, self.inside),
            libm::log2(self.words + 1.0).min(12.0) as usize,
            self.tag.into(),
        ]
    }

    fn class(&self) -> Class {
        let often = |part: f64, least: f64, share: f64| part >= least && part >= share * self.words;
        match () {
            () if self.alone >= 5000.0 && self.alone >= self.inside * 0.6 => Class::Particle,
            () if often(self.surname, 8.0, 0.2) && self.surname > self.given_name => Class::Surname,
            () if often(self.foreign, 6.0, 0.25) => Class::Foreign,
            () if often(self.given_name, 3.0, 0.3) => Class::GivenName,
            () => Class::Han,
        }
    }
}

/// Sorts the ideographs into classes.
pub fn classify(model: &mut Model, habits: &[Habits]) {
    let alphabet = &mut model.alphabet;
    let characters = habits.iter().enumerate().skip(shape::COUNT);
    let ideographs = characters
        .map(|(symbol, habits)| (symbol as Symbol, habits.class()))
        .filter(|&(symbol, _)| alphabet.class(symbol) >= Class::Han);
    let numerals = NUMERALS.chars().filter_map(|numeral| alphabet.find(numeral.into()));
    let classes: Vec<_> =
        ideographs.chain(numerals.map(|symbol| (symbol, Class::Numeral))).collect();
    alphabet.set_classes(classes);
}
