//! The characters that a model knows, and the small numbers that stand for them.

use rustc_hash::FxHashMap;

use crate::text::rules::unicode::{Kind, kind, narrow};

/// A character, or the shape of a longer unit.
pub type Symbol = u16;

/// The symbols of units that are known by their shape alone.
pub mod shape {
    use super::Symbol;

    /// What lies beyond either end of a text.
    pub const EDGE: Symbol = 0;
    pub const SPACE: Symbol = 1;
    pub const OTHER: Symbol = 2;
    pub const RARE_IDEOGRAPH: Symbol = 3;
    pub const LETTER: Symbol = 4;
    pub const ACRONYM: Symbol = 5;
    pub const WORD: Symbol = 6;
    pub const SYLLABLES: Symbol = 7;
    pub const DATE: Symbol = 8;
    pub const RATE: Symbol = 9;
    pub const NUMBER: Symbol = 10;
    /// Followed by the symbols for two, three and four digits.
    pub const ONE_DIGIT: Symbol = 11;
    /// How many shapes there are; characters are numbered from here.
    pub const COUNT: usize = 15;
}

/// A coarse grouping of symbols, which lets the model judge characters that it has seldom seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Class {
    /// White space, or the edge of the text. The model never looks across it.
    #[default]
    Space,
    /// The model never looks past this either.
    FullStop,
    /// Always a token by itself.
    Alone,
    /// A sign that the corpus uses inside words.
    Joining,
    Number,
    Letter,
    Numeral,
    Han,
    Surname,
    GivenName,
    /// Common in transliterated names.
    Foreign,
    /// Mostly a word by itself.
    Particle,
}

impl Class {
    pub const ALL: [Self; 12] = {
        use Class::*;
        [
            Space, FullStop, Alone, Joining, Number, Letter, Numeral, Han, Surname, GivenName,
            Foreign, Particle,
        ]
    };

    #[inline]
    pub fn stands_alone(self) -> bool {
        self as u8 <= Self::Alone as u8
    }

    fn of_shape(symbol: Symbol) -> Self {
        match symbol {
            shape::EDGE | shape::SPACE => Self::Space,
            shape::RARE_IDEOGRAPH => Self::Han,
            shape::LETTER | shape::ACRONYM => Self::Letter,
            shape::RATE.. => Self::Number,
            _ => Self::Alone,
        }
    }
}

pub const SYMBOLS: usize = 1 << Symbol::BITS;

/// A table with an entry for every symbol, so that indexing needs no check.
pub fn table<T: Clone>(fill: T) -> Box<[T; SYMBOLS]> {
    vec![fill; SYMBOLS].try_into().unwrap_or_else(|_| unreachable!("the length is right"))
}

#[derive(Clone)]
pub struct Alphabet {
    /// The folded character of each symbol after the shapes.
    characters: Vec<u32>,
    symbols: FxHashMap<u32, Symbol>,
    /// Characters that are read as others, such as traditional forms. `None` turns off all folding.
    variants: Option<FxHashMap<u32, u32>>,
    classes: Box<[Class; SYMBOLS]>,
    /// By code point, the [`Self::entry`] of a character that is a unit by itself, or zero.
    plain: Box<[u32; SYMBOLS]>,
}

impl Alphabet {
    pub fn new(variants: Option<&[[u32; 2]]>) -> Self {
        let mut classes = table(Class::Alone);
        for symbol in 0..shape::COUNT {
            classes[symbol] = Class::of_shape(symbol as Symbol);
        }
        let variants = variants.map(|pairs| pairs.iter().map(|&[from, to]| (from, to)).collect());
        Self {
            characters: Vec::new(),
            symbols: FxHashMap::default(),
            variants,
            classes,
            plain: table(0),
        }
    }

    /// How many symbols there are, shapes included.
    pub fn len(&self) -> usize {
        shape::COUNT + self.characters.len()
    }

    pub fn characters(&self) -> &[u32] {
        &self.characters
    }

    pub fn variants(&self) -> Option<Vec<[u32; 2]>> {
        let mut pairs: Vec<_> =
            self.variants.as_ref()?.iter().map(|(&from, &to)| [from, to]).collect();
        pairs.sort_unstable();
        Some(pairs)
    }

    pub fn folds(&self) -> bool {
        self.variants.is_some()
    }

    pub fn fold(&self, code: u32) -> u32 {
        let Some(variants) = &self.variants else { return code };
        let code = narrow(code);
        variants.get(&code).copied().unwrap_or(code)
    }

    /// Whether this character needs a symbol of its own, since no shape stands for it.
    pub fn wants(&self, code: u32) -> bool {
        !self.folds() || matches!(kind(code), Kind::Ideograph | Kind::Sign)
    }

    pub fn find(&self, code: u32) -> Option<Symbol> {
        self.plain(code).or_else(|| self.symbols.get(&self.fold(code)).copied())
    }

    #[inline]
    pub fn plain(&self, code: u32) -> Option<Symbol> {
        self.plain.get(code as usize).map(|&entry| entry as Symbol).filter(|&symbol| symbol != 0)
    }

    /// Writes the [`Self::entry`] of each code point that is [`Self::plain`], or else zero. It reads
    /// only their low 16 bits, so the caller must disregard those past the basic plane.
    /// Out of line, or it would use gather instructions, which many processors run slowly.
    #[inline(never)]
    pub fn plain_entries(&self, text: &[u32], entries: &mut [u32]) {
        for (entry, &code) in entries.iter_mut().zip(text) {
            *entry = self.plain[code as usize % SYMBOLS];
        }
    }

    /// A symbol, with its class above it.
    #[inline]
    pub fn entry(&self, symbol: Symbol) -> u32 {
        (self.class(symbol) as u32) << Symbol::BITS | u32::from(symbol)
    }

    #[inline]
    pub fn class(&self, symbol: Symbol) -> Class {
        self.classes[usize::from(symbol)]
    }

    /// Takes time for the whole alphabet, however few classes change.
    pub fn set_classes(&mut self, classes: impl IntoIterator<Item = (Symbol, Class)>) {
        for (symbol, class) in classes {
            self.classes[usize::from(symbol)] = class;
        }
        for code in 0..SYMBOLS {
            if let Some(symbol) = self.plain(code as u32) {
                self.plain[code] = self.entry(symbol);
            }
        }
    }

    /// Gives a folded character a symbol, if it has none and one is left.
    pub fn add(&mut self, folded: u32) -> Option<Symbol> {
        if let Some(&symbol) = self.symbols.get(&folded) {
            return Some(symbol);
        }
        let symbol = Symbol::try_from(self.len()).ok()?;
        self.characters.push(folded);
        self.symbols.insert(folded, symbol);
        self.classes[usize::from(symbol)] = match kind(folded) {
            Kind::Ideograph => Class::Han,
            _ if folded == u32::from('。') && self.folds() => Class::FullStop,
            _ => Class::Alone,
        };
        self.index(folded);
        Some(symbol)
    }

    /// Puts the variant and full-width forms of known characters on the fast path as well.
    pub fn index_variants(&mut self) {
        let variants: Vec<u32> = self.variants.iter().flat_map(|map| map.keys().copied()).collect();
        for code in variants.into_iter().chain(0xFF01..=0xFF65) {
            self.index(code);
        }
    }

    fn index(&mut self, code: u32) {
        if (code as usize) < SYMBOLS && matches!(kind(code), Kind::Ideograph | Kind::Sign) {
            self.plain[code as usize] = self.find(code).map_or(0, |symbol| self.entry(symbol));
        }
    }
}
