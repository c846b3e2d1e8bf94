//! Turning code points into units, the steps of the hidden Markov model.
//!
//! A unit is a Chinese character, a sign, a grapheme cluster, a run of white space or an atom such
//! as a number. Nothing is ever cut inside one.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::atoms;
use super::unicode::{Kind, cluster_end, kind, within};
use crate::simd::{dispatch, load_partial};
use crate::text::bits::{WORD, lowest, next_set, previous_set, set_range};
use crate::text::model::alphabet::{Alphabet, Class, Symbol, shape};
use crate::text::padded::Padded;

const LANES: usize = 16;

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
    /// For each code point that begins a unit, its [`Alphabet::entry`].
    entries: Padded<u32>,
    /// A bit for each code point where the guess may be wrong, or that of the run before it.
    doubts: Padded<u64>,
}

impl Units {
    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn scan(&mut self, alphabet: &Alphabet, text: &[u32]) {
        dispatch!(simd => self.scan_with(simd, alphabet, text));
    }

    #[inline(always)]
    pub fn scan_with<S: Simd>(&mut self, simd: S, alphabet: &Alphabet, text: &[u32]) {
        if self.guess(simd, alphabet, text) {
            self.settle_doubts(alphabet, text);
        }
        self.list(simd);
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

    /// Takes each well-known character for a unit, and each run of plain spaces or of English letters.
    /// Tells whether that leaves any doubt.
    #[inline(always)]
    fn guess<S: Simd>(&mut self, simd: S, alphabet: &Alphabet, text: &[u32]) -> bool {
        let entries = self.entries.resize(text.len());
        alphabet.plain_entries(text, entries);
        entries[text.len()..][..LANES].fill(0);
        let entries = entries.as_chunks_mut().0;
        let words = text.len() / WORD + 1;
        let (inner, doubts) = (self.inner.reset(words), self.doubts.reset(words));
        // Whether the last vector ended with a letter, with a word's first letter, or with a space.
        let (mut carried, mut any_doubt) = ([0u64; 3], 0);
        for (index, entries) in entries[..=text.len() / LANES].iter_mut().enumerate() {
            let (first, rest) = (index * LANES, &text[index * LANES..]);
            let codes: u32x16<S> = load_partial(simd, rest).bitcast();
            let (mut found, in_text) = (
                codes
                    .simd_le(0xFFFF)
                    .select(u32x16::load_array_ref(simd, entries), u32x16::splat(simd, 0)),
                lowest(rest.len().min(LANES)),
            );
            let unknown = found.simd_eq(0).to_bitmask() & in_text;
            if unknown | carried[0] | carried[2] != 0 {
                let is_letter = within(codes | 0x20, 'a', 'z');
                let is_space = codes.simd_eq(u32::from(' ')) | codes.simd_eq(u32::from('\n'));
                found = is_letter.select(u32x16::splat(simd, alphabet.entry(shape::WORD)), found);
                found = is_space.select(u32x16::splat(simd, alphabet.entry(shape::SPACE)), found);
                let (letters, spaces) = (is_letter.to_bitmask(), is_space.to_bitmask());
                let after_letter = letters << 1 | carried[0];
                let initials = letters & !after_letter;
                // A sign may join more to a word, and a letter alone or an acronym has its own shape.
                let is_open = !(letters | spaces | within(codes, '一', '\u{9FFF}').to_bitmask());
                let doubt = (unknown & !(letters | spaces) | after_letter & is_open & in_text)
                    | (initials << 1 | carried[1])
                        & !within(codes, 'a', 'z').to_bitmask()
                        & lowest(LANES);
                let continues = letters & after_letter | spaces & (spaces << 1 | carried[2]);
                inner[first / WORD] |= continues << (first % WORD);
                doubts[first / WORD] |= doubt << (first % WORD);
                any_doubt |= doubt;
                carried = [letters, initials, spaces].map(|bits| bits >> (LANES - 1));
                found.store_array(entries);
            }
        }
        any_doubt != 0
    }

    /// Reads on by the rules from each doubt, until the guess is right again.
    #[inline(never)]
    fn settle_doubts(&mut self, alphabet: &Alphabet, text: &[u32]) {
        let (entries, inner) = (&mut self.entries[..text.len()], &mut self.inner[..]);
        let (mut at, mut from) = (0, 0);
        while let Some(doubt) = next_set(&self.doubts, |&bits| bits, from) {
            let follows_run =
                doubt > at && usize::from(entries[doubt - 1] as Symbol) < shape::COUNT;
            at = if follows_run {
                previous_set(inner, |&bits| !bits, doubt - 1).unwrap_or(0)
            } else {
                doubt
            };
            while let Some(entry) = entries.get_mut(at)
                && (at < doubt || *entry == 0 || inner[at / WORD] >> (at % WORD) & 1 != 0)
            {
                let (end, symbol) = next_unit(alphabet, text, at);
                inner[at / WORD] &= !(1 << (at % WORD));
                set_range(inner, at + usize::from(symbol.is_some())..end);
                (*entry, at) = (symbol.map_or(0, |symbol| alphabet.entry(symbol)), end);
            }
            from = at + 1;
        }
    }

    /// Lists the code points that begin a unit, and then the end, which reads as a space.
    #[inline(always)]
    fn list<S: Simd>(&mut self, simd: S) {
        let len = self.entries.len();
        let (symbols, classes) = (self.symbols.resize(len), self.classes.resize(len));
        let (starts, lanes) =
            (self.starts.resize(len + 1), u32x16::from_fn(simd, |lane| lane as u32));
        let mut dropped = 0;
        for (index, entries) in
            self.entries.padded().as_chunks().0[..=len / LANES].iter().enumerate()
        {
            let first = index * LANES;
            let inner = self.inner[first / WORD] >> (first % WORD) & lowest(LANES);
            let (mut entries, mut places) = (u32x16::load_array_ref(simd, entries), lanes);
            if inner != 0 {
                let begins = mask32x16::from_bitmask(simd, !inner);
                (entries, places) = (entries.compress(begins), places.compress(begins));
            }
            let (entries, places, count) = (entries.to_array(), places.to_array(), first - dropped);
            symbols[count..][..LANES].copy_from_slice(&entries.map(|entry| entry as Symbol));
            // SAFETY: an entry has a class above its symbol, and zero is a class as well.
            let found = entries.map(|entry| unsafe {
                std::mem::transmute::<u8, Class>((entry >> Symbol::BITS) as u8)
            });
            classes[count..][..LANES].copy_from_slice(&found);
            starts[count..][..LANES].copy_from_slice(&places.map(|place| first + place as usize));
            dropped += inner.count_ones() as usize;
        }
        self.symbols.truncate(len - dropped);
        self.classes.truncate(len - dropped);
        self.starts.truncate(len - dropped + 1);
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

/// The end and symbol of the unit at `start`. With no symbol, it is more of the unit before.
#[inline(always)]
fn next_unit(alphabet: &Alphabet, text: &[u32], start: usize) -> (usize, Option<Symbol>) {
    let run_of = |accept: fn(Kind) -> bool| {
        start + text[start..].iter().take_while(|&&code| accept(kind(code))).count()
    };
    let code = text[start];
    let (end, symbol) = match kind(code) {
        Kind::Space => (run_of(|kind| kind == Kind::Space), shape::SPACE),
        Kind::Letter | Kind::Digit => atoms::scan(text, start),
        Kind::Syllable => {
            (run_of(|kind| matches!(kind, Kind::Syllable | Kind::Extend)), shape::SYLLABLES)
        }
        Kind::Ideograph => (start + 1, alphabet.find(code).unwrap_or(shape::RARE_IDEOGRAPH)),
        Kind::Sign => (start + 1, alphabet.find(code).unwrap_or(shape::OTHER)),
        Kind::Extend if start > 0 && kind(text[start - 1]) != Kind::Space => {
            match cluster_end(text, start - 1) {
                end if end > start => return (end, None),
                _ => (cluster_end(text, start), shape::OTHER),
            }
        }
        Kind::Extend | Kind::Other => (cluster_end(text, start), shape::OTHER),
    };
    (end, Some(symbol))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::super::unicode::codes;
    use super::*;
    use crate::random::generator;
    use crate::simd::at_every_level;

    #[test]
    fn agrees_with_reading_one_unit_at_a_time() {
        let (random, mut alphabet) = (&mut generator(0, 0), Alphabet::new(Some(&[])));
        for code in codes("一二。,.-+#") {
            alphabet.add(code);
        }
        alphabet.index_variants();
        let pieces = "a|bc|Z|the|一|二| |\n|。|丁|,|.|-|＋|+|#|’|7|12:30|@x.y|://|\t|é|\u{301}|\u{600}|\0|😀|𠀀|か|2020-1-2T3:45";
        let (pieces, mut units) = (pieces.split('|').collect::<Vec<_>>(), Units::default());
        for trial in 0..3000 {
            let pieces = &pieces[..[4, 8, pieces.len()][trial % 3]];
            let text = codes(
                &(0..trial % 100).map(|_| *pieces.choose(random).unwrap()).collect::<String>(),
            );
            let (mut starts, mut symbols, mut at) = (vec![], vec![], 0);
            while at < text.len() {
                let (end, symbol) = next_unit(&alphabet, &text, at);
                starts.extend(symbol.map(|_| at));
                symbols.extend(symbol);
                at = end;
            }
            starts.push(at);
            let classes: Vec<_> = symbols
                .iter()
                .map(|&symbol| alphabet.class(symbol))
                .chain([Class::Space])
                .collect();
            at_every_level(|| {
                units.scan(&alphabet, &text);
                assert_eq!(
                    (&*units.starts, &*units.symbols),
                    (&*starts, &*symbols),
                    "trial {trial}"
                );
                assert_eq!(units.classes.padded()[..classes.len()], classes);
                let begins = (0..=at).filter(|at| units.inner[at / WORD] >> (at % WORD) & 1 == 0);
                assert!(begins.eq(starts.iter().copied()));
            });
        }
    }
}
