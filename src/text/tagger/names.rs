//! Finding the row of a word or feature by its name.

use rustc_hash::FxHashMap;

/// Nearly every name is short enough to be its own key, which saves a cache miss and a call.
#[derive(Default)]
pub struct Names {
    /// In the order of their rows.
    pub names: Vec<String>,
    short: FxHashMap<[u64; 2], u32>,
    long: FxHashMap<Box<str>, u32>,
}

/// A name of up to 15 bytes, from overlapping reads, and its length.
#[inline(always)]
fn short_key(name: &str) -> Option<[u64; 2]> {
    let (bytes, len) = (name.as_bytes(), name.len());
    let four =
        |at: usize| u64::from(u32::from_le_bytes(std::array::from_fn(|k| bytes[at..at + 4][k])));
    // Lengths are hard to predict, so there are as few cases as can be.
    let [head, tail] = match len {
        0 => [0, 0],
        1..4 => {
            [[0, len / 2, len - 1].iter().fold(0, |key, &at| key << 8 | u64::from(bytes[at])), 0]
        }
        4..16 => {
            let inset = len / 8 * 4;
            [four(0) | four(inset) << 32, four(len - 4 - inset) >> 8 | four(len - 4) << 24]
        }
        _ => return None,
    };
    Some([head, tail | (len as u64) << 56])
}

impl Names {
    /// Numbers names from `first`. Gives `None` if one comes twice.
    pub fn new(names: Vec<String>, first: usize) -> Option<Self> {
        let mut found = Self::default();
        for (name, row) in names.iter().zip(first as u32..) {
            let earlier = match short_key(name) {
                Some(key) => found.short.insert(key, row),
                None => found.long.insert(name[..].into(), row),
            };
            earlier.is_none().then_some(())?;
        }
        Some(Self { names, ..found })
    }

    #[inline(always)]
    pub fn row(&self, name: &str) -> Option<u32> {
        short_key(name).map_or_else(|| self.long.get(name), |key| self.short.get(&key)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_and_the_length_count() {
        let one_changed = |len: usize| {
            (0..=len)
                .map(move |at| (0..len).map(|place| if place == at { 'x' } else { '\0' }).collect())
        };
        let all: Vec<String> = (0..20).flat_map(one_changed).collect();
        let names = Names::new(all.clone(), 0).unwrap();
        assert!((0..).zip(&all).all(|(row, name)| names.row(name) == Some(row)));
    }
}
