//! Between the segmenter's tables and the trainer's numbered rows.

use rustc_hash::FxHashMap;

use super::corpus::Vocabulary;
use super::habits::{self, Habits};
use crate::text::learn::crf::{Example, quantise};
use crate::text::model::alphabet::{Class, Symbol, shape};
use crate::text::model::decode::Decoder;
use crate::text::model::{Model, STATES, features};

const WIDTH: usize = 16;

/// Rows are numbered: the shared table, the symbols, their habits, the pairs. Then all of them
/// again, for what is peculiar to a second segmentation standard.
pub struct Layout {
    symbols: usize,
    pairs: usize,
    pair_numbers: FxHashMap<[Symbol; 2], u32>,
    /// How many rows one standard has.
    pub rows: usize,
    /// The rows for each symbol's habits, which end up inside the symbol's own row.
    habits: Vec<Vec<u32>>,
}

impl Layout {
    pub fn new(
        model: &Model,
        pair_numbers: FxHashMap<[Symbol; 2], u32>,
        habits: Option<&[Habits]>,
    ) -> Self {
        let symbols = features::ROWS;
        let first_habit = symbols + model.alphabet.len();
        let pairs = first_habit + habits::FEATURES * habits::LEVELS;
        let rows_of = |symbol: usize| match habits {
            Some(habits) if model.alphabet.class(symbol as Symbol) >= Class::Numeral => {
                let known =
                    if symbol < shape::COUNT { &Habits::default() } else { &habits[symbol] };
                let levels = known.levels().into_iter().enumerate();
                levels
                    .map(|(feature, level)| (first_habit + feature * habits::LEVELS + level) as u32)
                    .collect()
            }
            _ => Vec::new(),
        };
        let habits = (0..model.alphabet.len()).map(rows_of).collect();
        Self { symbols, pairs, rows: pairs + pair_numbers.len(), pair_numbers, habits }
    }

    /// The features of each stretch. With `prior`, learning starts from the model's present scores.
    pub fn examples(
        &self,
        model: &Model,
        vocabulary: &Vocabulary,
        stretches: &[&[u32]],
        second_standard: bool,
        prior: bool,
    ) -> Vec<Example> {
        let mut decoder = Box::<Decoder>::default();
        let (mut found, mut rows) = (Vec::new(), Vec::new());
        let example = |words: &&[u32]| {
            let (symbols, states): (Vec<Symbol>, Vec<usize>) = vocabulary.steps(words).unzip();
            let classes: Vec<Class> =
                symbols.iter().map(|&symbol| model.alphabet.class(symbol)).collect();
            let place = decoder.analyse(model, &symbols, &classes);
            decoder.long_word_rows(&mut found);
            let (mut example, mut found) = (Example::default(), found.iter().peekable());
            for (unit, (&symbol, state)) in symbols.iter().zip(states).enumerate() {
                let pair = symbols.get(unit + 1).map(|&next| self.pair_numbers[&[symbol, next]]);
                rows.clear();
                rows.extend(decoder.rows(unit).into_iter().filter(|&row| row != 0));
                rows.extend(std::iter::from_fn(|| Some(found.next_if(|found| found.0 == unit)?.1)));
                rows.extend(pair.map(|pair| self.pairs as u32 + pair));
                rows.push(self.symbols as u32 + u32::from(symbol));
                rows.extend(&self.habits[usize::from(symbol)]);
                let own = rows.iter().filter(|_| second_standard).map(|row| row + self.rows as u32);
                example.push(state, rows.iter().copied().chain(own));
            }
            if prior {
                let scores = decoder.scores(place);
                example.prior = scores.map(|score| f32::from(score) / model.scale).collect();
            }
            example
        };
        stretches.iter().map(example).collect()
    }

    /// Adds learned weights to the model's. A pair whose weights all stay below `prune` nats keeps
    /// those it had.
    pub fn add_to(&self, model: &mut Model, weights: &[f32], prune: f32) {
        let learned: &[[f32; WIDTH]] = weights.as_chunks().0;
        let scale = model.scale;
        let units = |row: &[f32; WIDTH]| {
            let mut units = row.chunks(STATES).flat_map(|step| quantise(step, scale));
            std::array::from_fn::<i16, WIDTH, _>(|_| units.next().unwrap_or(0))
        };
        let add = |to: &mut [i16; WIDTH], row: &[f32; WIDTH]| {
            to.iter_mut()
                .zip(units(row))
                .for_each(|(weight, change)| *weight = weight.saturating_add(change));
        };
        for (row, learned) in model.shared_rows.0.iter_mut().zip(&learned[..self.symbols]) {
            add(&mut row.0, learned);
        }
        for (symbol, (row, habits)) in model.symbol_rows.iter_mut().zip(&self.habits).enumerate() {
            let mut sum = learned[self.symbols + symbol];
            for &habit in habits {
                sum.iter_mut()
                    .zip(learned[habit as usize])
                    .for_each(|(sum, weight)| *sum += weight);
            }
            add(&mut row.0, &sum);
        }
        // The strongest go first, in case there is not room for all.
        let strength = |number: u32| {
            learned[self.pairs + number as usize]
                .iter()
                .fold(0.0, |most, weight| weight.abs().max(most))
        };
        let pairs =
            self.pair_numbers.iter().map(|(&pair, &number)| (strength(number), number, pair));
        let mut pairs: Vec<(f32, _, _)> = pairs.filter(|pair| pair.0 > prune).collect();
        pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        for (_, number, [first, second]) in pairs {
            if let Some(weights) = model.lexicon.weights_mut(first, second) {
                let mut sum = weights.map(i16::from);
                add(&mut sum, &learned[self.pairs + number as usize]);
                *weights = sum.map(|weight| weight.clamp(-127, 127) as i8);
            }
        }
    }
}
