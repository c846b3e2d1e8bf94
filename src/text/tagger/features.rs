//! What the tagger sees of a word that it does not know.

const LONGEST_SUFFIX: usize = 4;
const LONGEST_PREFIX: usize = 3;
const LONGEST_SHAPE: usize = 6;

/// Reused space for naming features.
#[derive(Default)]
pub struct Describer {
    /// The names end to end, and where each ends.
    names: String,
    ends: Vec<usize>,
    lower: String,
    shape: String,
}

impl Describer {
    /// Calls `feature` with the name of each feature of a word but the word itself.
    pub fn describe(&mut self, word: &str, mut feature: impl FnMut(&str)) {
        for buffer in [&mut self.names, &mut self.lower, &mut self.shape] {
            buffer.clear();
        }
        self.ends.clear();
        if word.is_ascii() {
            self.lower.push_str(word);
            self.lower.make_ascii_lowercase();
        } else {
            self.lower.extend(word.chars().flat_map(char::to_lowercase));
        }
        let (mut length, mut last) = (0, None);
        for character in word.chars() {
            let class = match character {
                _ if character.is_uppercase() => 'X',
                _ if character.is_lowercase() => 'x',
                _ if character.is_numeric() => '9',
                _ if character.is_alphabetic() => '字',
                _ => character,
            };
            if last.replace(class) != Some(class) && self.shape.len() < LONGEST_SHAPE {
                self.shape.push(class);
            }
            length += 1;
        }
        let Self { names, ends, lower, shape } = self;
        let mut emit = |family: char, parts: &[&str]| {
            names.push(family);
            parts.iter().for_each(|part| names.push_str(part));
            ends.push(names.len());
        };
        emit(LOWER, &[lower]);
        emit(SHAPE, &[shape]);
        emit('n', &[shape, ["0", "1", "2", "3", "4", "5"][length.min(5)]]);
        for (count, (start, _)) in lower.char_indices().rev().take(LONGEST_SUFFIX).enumerate() {
            emit('s', &[&lower[start..]]);
            if count == 1 {
                emit(SIGNATURE, &[shape, " ", &lower[start..]]);
            }
        }
        for (end, _) in lower.char_indices().skip(1).take(LONGEST_PREFIX) {
            emit('p', &[&lower[..end]]);
        }
        // Reading a name just after writing it stalls, and look-ups in a row overlap their misses.
        let mut start = 0;
        for &end in &*ends {
            feature(&names[std::mem::replace(&mut start, end)..end]);
        }
    }
}

/// The families of the shape, and of the shape with the last two letters. They are all that the
/// classical tagger knows of an unseen word.
pub const SHAPE: char = 'h';
pub const SIGNATURE: char = 'g';
/// The family of the word in lower case.
pub const LOWER: char = 'l';
