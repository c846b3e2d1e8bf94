//! The Unicode properties that the rules need, on raw code points so that lone surrogates pass.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use icu_properties::props::{
    EastAsianWidth, ExtendedPictographic, GeneralCategory, GeneralCategoryGroup,
    GraphemeClusterBreak, Ideographic, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// The part that a character plays in the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::CheckedBitPattern)]
#[repr(u8)]
pub enum Kind {
    Space = 1,
    Ideograph,
    /// A letter of a script that has no wide characters: Latin, Cyrillic, Arabic, Thai.
    Letter,
    /// Kana, Hangul or Bopomofo.
    Syllable,
    Digit,
    /// Continues the grapheme cluster before it.
    Extend,
    /// Punctuation or a symbol.
    Sign,
    /// An emoji, a control character, a lone surrogate or an unassigned code point.
    Other,
}

/// A shortcut past the property tables for the block that holds nearly all Chinese text.
#[inline]
pub fn is_common_ideograph(code: u32) -> bool {
    (0x4E00..=0x9FFF).contains(&code)
}

#[inline]
pub fn kind(code: u32) -> Kind {
    /// The kinds in the basic plane that have been looked up so far. Zero is no kind.
    static KNOWN: [AtomicU8; 1 << 16] = [const { AtomicU8::new(0) }; _];
    let Some(slot) = KNOWN.get(code as usize) else { return kind_from_properties(code) };
    let known = bytemuck::checked::try_cast(slot.load(Relaxed));
    known.unwrap_or_else(|_| {
        let kind = kind_from_properties(code);
        slot.store(kind as u8, Relaxed);
        kind
    })
}

#[cold]
fn kind_from_properties(code: u32) -> Kind {
    use {GeneralCategoryGroup as Group, GraphemeClusterBreak as Break};
    let Some(character) = char::from_u32(code) else { return Kind::Other };
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    match CodePointMapData::<Break>::new().get(character) {
        // Python counts the four separator controls as white space too.
        _ if character.is_whitespace() || (0x1C..0x20).contains(&code) => Kind::Space,
        Break::Extend | Break::ZWJ | Break::SpacingMark => Kind::Extend,
        Break::L | Break::V | Break::T | Break::LV | Break::LVT => Kind::Syllable,
        Break::Control | Break::Prepend | Break::RegionalIndicator => Kind::Other,
        _ if category == GeneralCategory::DecimalNumber => Kind::Digit,
        _ if CodePointSetData::new::<ExtendedPictographic>().contains(character) => Kind::Other,
        _ if Group::Punctuation.contains(category) => Kind::Sign,
        _ if CodePointSetData::new::<Ideographic>().contains(character)
            || CodePointMapData::<Script>::new().get(character) == Script::Han =>
        {
            Kind::Ideograph
        }
        _ if Group::Letter.union(Group::Mark).contains(category) => {
            match CodePointMapData::<EastAsianWidth>::new().get(character) {
                EastAsianWidth::Wide | EastAsianWidth::Halfwidth => Kind::Syllable,
                _ => Kind::Letter,
            }
        }
        _ if Group::Other.contains(category) => Kind::Other,
        _ => Kind::Sign,
    }
}

pub fn is_bracket(code: u32) -> bool {
    let category = CodePointMapData::<GeneralCategory>::new().get32(code);
    matches!(category, GeneralCategory::OpenPunctuation | GeneralCategory::ClosePunctuation)
}

/// The ordinary form of a full-width, half-width, vertical or compatibility character.
#[inline]
pub fn narrow(code: u32) -> u32 {
    const FIRST_EAST_ASIAN: u32 = 0x2E80;
    if code < FIRST_EAST_ASIAN || is_common_ideograph(code) {
        return code;
    }
    char::from_u32(code).and_then(|character| only(character.nfkc())).map_or(code, u32::from)
}

/// What user words are compared by: width, letter case and the kind of blank do not count.
#[inline]
pub fn match_key(code: u32) -> u32 {
    /// The keys in the basic plane that have been looked up so far, or zero.
    static KNOWN: [AtomicU32; 1 << 16] = [const { AtomicU32::new(0) }; _];
    match KNOWN.get(code as usize) {
        _ if is_common_ideograph(code) => code,
        Some(slot) => {
            if slot.load(Relaxed) == 0 {
                slot.store(match_key_from_properties(code), Relaxed);
            }
            slot.load(Relaxed)
        }
        None => match_key_from_properties(code),
    }
}

#[inline(always)]
pub fn within<S: Simd>(codes: u32x16<S>, first: char, last: char) -> mask32x16<S> {
    (codes - first as u32).simd_le(last as u32 - first as u32)
}

/// Sixteen [`match_key`]s, and a bit for each that may be wrong, as few are in Chinese or English.
#[inline(always)]
pub fn quick_match_keys<S: Simd>(codes: u32x16<S>) -> (u32x16<S>, u64) {
    let keys = within(codes, '！', '～').select(codes - 0xFEE0, codes);
    let is_plain = keys.simd_lt(0x80)
        | within(codes, '、', '】')
        | within(codes, '‐', '‧')
        | within(codes, '一', '\u{9FFF}');
    (within(keys, 'A', 'Z').select(keys + 32, keys), (!is_plain).to_bitmask())
}

#[cold]
fn match_key_from_properties(code: u32) -> u32 {
    match char::from_u32(narrow(code)) {
        Some('\u{A0}') => ' '.into(),
        Some(character) => {
            let upper = only(character.to_uppercase()).unwrap_or(character);
            only(upper.to_lowercase()).unwrap_or(upper).into()
        }
        None => code,
    }
}

fn only(mut characters: impl Iterator<Item = char>) -> Option<char> {
    characters.next().filter(|_| characters.next().is_none())
}

/// Where the grapheme cluster that begins at `start` ends.
pub fn cluster_end(text: &[u32], start: usize) -> usize {
    let rest = &text[start..];
    let mut encoded = String::new();
    let mut window = 4;
    loop {
        // White space and lone surrogates join no cluster, as control characters do not.
        let characters = rest.iter().take(window).map(|&code| {
            char::from_u32(code).filter(|character| !character.is_whitespace()).unwrap_or('\0')
        });
        encoded.clear();
        encoded.extend(characters);
        let length = encoded.graphemes(true).next().map_or(0, |first| first.chars().count());
        if length < window {
            return start + length;
        }
        window *= 4;
    }
}

/// The code points of a string.
pub fn codes(text: &str) -> Vec<u32> {
    text.chars().map(u32::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn shortcuts_agree_with_the_properties() {
        for code in (0..0x11_0000).filter(|&code| is_common_ideograph(code)) {
            assert_eq!(kind(code), Kind::Ideograph, "U+{code:04X}");
        }
        let keys: Vec<u32> = (0..0x11_0000).map(match_key_from_properties).collect();
        assert!((0..0x11_0000).map(match_key).eq(keys.iter().copied()));
        at_every_level(|| {
            for (first, keys) in (0..).step_by(16).zip(keys.chunks(16)) {
                let (quick, wrong) = dispatch!(simd => {
                    let (quick, wrong) = quick_match_keys(u32x16::from_fn(simd, |lane| first + lane as u32));
                    (quick.to_array(), wrong)
                });
                assert!((0..16).all(|lane| quick[lane] == keys[lane] || wrong >> lane & 1 == 1));
            }
        });
    }

    #[test]
    fn a_match_key_is_its_own_key() {
        for code in 0..0x11_0000 {
            assert_eq!(match_key(match_key(code)), match_key(code), "U+{code:04X}");
        }
    }
}
