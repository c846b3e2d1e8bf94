//! The user's forced and removed words, matched on the text itself.

use super::unicode::match_key;
use crate::text::lookup::words::Words;

/// What the user asked of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    Forced,
    Removed,
}

impl Mark {
    fn of(value: u16) -> Self {
        [Self::None, Self::Forced, Self::Removed][usize::from(value) % 3]
    }
}

/// Words as [`match_key`]s.
#[derive(Clone)]
pub struct Phrases {
    pub(super) words: Words<u32>,
    pub has_forced: bool,
    pub has_removed: bool,
    pub has_full_stop: bool,
    pub has_blank: bool,
}

impl Default for Phrases {
    fn default() -> Self {
        Self {
            words: Words::with_capacity(0),
            has_forced: false,
            has_removed: false,
            has_full_stop: false,
            has_blank: false,
        }
    }
}

fn keys(text: &[u32]) -> impl Iterator<Item = u32> {
    text.iter().map(|&code| match_key(code))
}

impl Phrases {
    pub fn set(&mut self, word: &[u32], mark: Mark) {
        let word: Vec<u32> = keys(word).collect();
        self.words.set(&word, mark as u16);
        self.has_forced |= mark == Mark::Forced;
        self.has_removed |= mark == Mark::Removed;
        self.has_full_stop |= word.contains(&u32::from('。'));
        self.has_blank |= word.contains(&u32::from(' '));
    }

    #[inline]
    pub fn get(&self, word: &[u32]) -> Mark {
        Mark::of(self.words.get(keys(word)))
    }

    /// The marks of ever longer prefixes of `text`, for as long as some word may go on so.
    pub fn prefixes(&self, text: &[u32]) -> impl Iterator<Item = Mark> {
        self.words.prefixes(keys(text)).map(Mark::of)
    }

    /// Every word with this mark, as keys, in order.
    pub fn words(&self, mark: Mark) -> Vec<String> {
        let words = self.words.iter().filter(|&(_, value)| Mark::of(value) == mark);
        let spell =
            |(word, _): (&[u32], _)| word.iter().filter_map(|&key| char::from_u32(key)).collect();
        let mut words: Vec<String> = words.map(spell).collect();
        words.sort_unstable();
        words
    }
}
