//! A model as arrays in a file.
//!
//! Words and pairs are sorted, so equal models give equal bytes.

use serde::{Deserialize, Serialize};

use super::alphabet::{Alphabet, Class, Symbol, shape};
use super::lexicon::{Lexicon, MAX_WEIGHTED_PAIRS, MAX_WORD};
use super::word::Word;
use super::{Model, Row, STATES, Steps, features};
use crate::Result;
use crate::store::{Reader, Writer, consistent};
use crate::text::learn::counts::Counts;

/// The part of a model that is not arrays.
#[derive(Serialize, Deserialize)]
pub struct Fields {
    folds: bool,
    scale: f32,
    temperature: f32,
    start: [i16; STATES],
    transition: [[i16; STATES]; STATES],
    end: [i16; STATES],
    counted: bool,
}

fn read_rows(file: &Reader, name: &str, rows: &mut [Row]) -> Result<()> {
    let values = file.get::<i16>(name)?;
    consistent!(values.len() == rows.len() * 16, "its weights");
    // The first row of each table stands for no feature, and is added between stretches.
    consistent!(values[..16] == [0; 16], "its weights");
    bytemuck::cast_slice_mut(rows).copy_from_slice(&values);
    Ok(())
}

impl Model {
    pub fn write(&self, file: &mut Writer) -> Fields {
        let alphabet = &self.alphabet;
        let characters = shape::COUNT..alphabet.len();
        let classes: Vec<u8> =
            characters.map(|symbol| alphabet.class(symbol as Symbol) as u8).collect();
        file.put("characters", alphabet.characters());
        file.put("classes", &classes);
        file.put("variants", alphabet.variants().unwrap_or_default().as_flattened());
        file.put("symbol_rows", bytemuck::cast_slice::<_, i16>(&self.symbol_rows));
        file.put(
            "shared_rows",
            bytemuck::cast_slice::<_, i16>(&self.shared_rows.0[..features::ROWS]),
        );
        write_lexicon(&self.lexicon, file);
        if let Some(counts) = &self.counts {
            counts.write(file);
        }
        let (&Self { scale, temperature, .. }, (start, transition, end)) =
            (self, self.steps.weights());
        let (folds, counted) = (alphabet.folds(), self.counts.is_some());
        Fields { folds, scale, temperature, start, transition, end, counted }
    }

    pub fn read(file: &Reader, fields: Fields) -> Result<Self> {
        let Fields { folds, scale, temperature, start, transition, end, counted } = fields;
        consistent!(
            [scale, temperature].iter().all(|factor| (1.0..=4096.0).contains(factor)),
            "its scales"
        );
        let alphabet = read_alphabet(file, folds)?;
        let counts = counted.then(|| Counts::read(file, STATES, alphabet.len())).transpose()?;
        let lexicon = read_lexicon(file, alphabet.len())?;
        let mut model = Self {
            temperature,
            steps: Steps::new(start, transition, end),
            counts,
            ..Self::blank(alphabet, lexicon, scale)
        };
        read_rows(file, "symbol_rows", &mut model.symbol_rows)?;
        read_rows(file, "shared_rows", &mut model.shared_rows.0[..features::ROWS])?;
        Ok(model)
    }
}

fn read_alphabet(file: &Reader, folds: bool) -> Result<Alphabet> {
    let variants = file.get::<u32>("variants")?;
    let mut alphabet = Alphabet::new(folds.then_some(variants.as_chunks().0));
    let (characters, classes) = (file.get::<u32>("characters")?, file.bytes::<u8>("classes")?);
    consistent!(characters.len() == classes.len(), "its characters");
    for (symbol, (&code, &class)) in (shape::COUNT..).zip(characters.iter().zip(classes)) {
        let is_new =
            char::from_u32(code).is_some() && alphabet.add(code).map(usize::from) == Some(symbol);
        consistent!(is_new && (1..Class::ALL.len()).contains(&class.into()), "its characters");
    }
    let classes = (shape::COUNT..).zip(classes);
    alphabet.set_classes(
        classes.map(|(symbol, &class)| (symbol as Symbol, Class::ALL[usize::from(class)])),
    );
    alphabet.index_variants();
    Ok(alphabet)
}

fn write_lexicon(lexicon: &Lexicon, file: &mut Writer) {
    let mut words = Vec::new();
    lexicon.for_each_word(|symbols, word| words.push((symbols.len(), symbols.to_vec(), word.0)));
    words.sort_unstable();
    let mut lengths = [0u32; MAX_WORD];
    words.iter().for_each(|(len, ..)| lengths[len - 1] += 1);
    file.put("word_lengths", &lengths);
    file.put("word_symbols", &words.iter().flat_map(|word| &word.1).copied().collect::<Vec<_>>());
    file.put("words", &words.iter().map(|word| word.2).collect::<Vec<_>>());

    let pairs = lexicon.pairs().map(|(symbols, _, weights)| (symbols, *weights));
    let mut pairs: Vec<_> = pairs.filter(|(_, weights)| *weights != [0; 16]).collect();
    pairs.sort_unstable();
    let (symbols, weights): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    file.put("pair_symbols", symbols.as_flattened());
    file.put("pair_weights", weights.as_flattened());
}

fn read_lexicon(file: &Reader, alphabet: usize) -> Result<Lexicon> {
    let (lengths, words) = (file.get::<u32>("word_lengths")?, file.get::<i16>("words")?);
    let (symbols, pairs) =
        (file.get::<Symbol>("word_symbols")?, file.get::<Symbol>("pair_symbols")?);
    let (weights, _) = file.bytes::<i8>("pair_weights")?.as_chunks::<16>();
    let counts = || (1..).zip(lengths.iter().map(|&count| count as usize));
    consistent!(
        lengths.len() == MAX_WORD
            && counts().map(|(_, count)| count).sum::<usize>() == words.len()
            && counts().map(|(len, count)| len * count).sum::<usize>() == symbols.len()
            && symbols.iter().chain(&pairs).all(|&symbol| (1..alphabet).contains(&symbol.into()))
            && words.iter().all(|&word| word >> Word::BITS == 0 && Word(word).cost() > 0),
        "its words"
    );
    consistent!(
        pairs.len() == 2 * weights.len() && weights.len() <= MAX_WEIGHTED_PAIRS,
        "its pairs"
    );
    // About a quarter of the pairs with weights are words as well.
    let (short, long) =
        (lengths[1] as usize, words.len() - lengths[0] as usize - lengths[1] as usize);
    let mut lexicon = Lexicon::with_capacity(short + weights.len() * 3 / 4, long);
    lexicon.pair_weights.reserve(weights.len());
    let (mut words, mut symbols) = (words.into_iter(), &symbols[..]);
    for (len, count) in counts() {
        let spellings = symbols.split_off(..len * count).unwrap_or_default();
        let mut ahead = spellings.chunks(len).skip(8);
        for (spelling, word) in spellings.chunks(len).zip(&mut words) {
            ahead.next().into_iter().for_each(|later| lexicon.prefetch(later));
            lexicon.set(spelling, Word(word));
        }
    }
    for (&[first, second], &weights) in pairs.as_chunks().0.iter().zip(weights) {
        if let Some(row) = lexicon.weights_mut(first, second) {
            *row = bytemuck::cast(weights);
        }
    }
    Ok(lexicon)
}
