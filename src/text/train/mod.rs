//! Training a segmenter, and adapting one.

pub mod classical;
mod corpus;
mod habits;
mod weights;

use rustc_hash::FxHashMap;

use super::learn::Progress;
use super::learn::crf::{self, Settings};
use super::model::Model;
use super::model::alphabet::{Alphabet, Symbol, shape};
use super::model::lexicon::{Lexicon, MAX_WORD};
use super::model::word::{Word, tag_group};
use super::rules::unicode::codes;
use super::rules::units::Units;
use super::{Entry, Method};
use crate::error::ensure;
use crate::{Result, parallel};
use corpus::{Sentence, Vocabulary};
use weights::Layout;

const SCALE: f32 = 32.0;
const DROPOUT: f32 = 0.2;
/// Each part of the corpus is analysed without the words that only it has. Otherwise every word
/// would be a known word, and the model would trust the lexicon blindly.
const FOLDS: usize = 10;
/// What one occurrence in the corpus adds to a word's frequency.
const OCCURRENCE: f64 = 30.0;
/// The frequency of a listed word that has none.
const LISTED: f64 = 30.0;
const STRETCHES_PER_JOB: usize = 256;

/// Known words that a model gets besides those of its corpus.
#[derive(Clone, Debug, Default)]
pub enum WordList {
    /// No others.
    #[default]
    None,
    /// Those of the embedded model.
    Embedded,
    /// These.
    Entries(Vec<Entry>),
}

/// The choices in training a segmenter. [`Method::Counts`] takes none of the others.
#[derive(Clone, Debug)]
pub struct Training {
    /// Which trainer runs.
    pub method: Method,
    /// Further known words.
    pub word_list: WordList,
    /// Passes over the corpus.
    pub epochs: usize,
    /// AdaGrad's learning rate.
    pub rate: f32,
    /// By how many nats the right state should win.
    pub margin: f32,
    /// The same seed gives the same model, at any number of threads.
    pub seed: u64,
    /// Characters to read as others, such as traditional forms. `None` takes the embedded model's.
    pub variants: Option<Vec<(char, char)>>,
    /// Sentences cut by another standard. The model learns what the two standards share.
    pub second_standard: Vec<Vec<String>>,
    /// Sentences to learn from whose words do not become known words: made-up or model-labelled.
    pub synthetic: Vec<Vec<String>>,
    /// Character pairs whose weights all stay below this many nats are left out.
    pub prune: f32,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            method: Method::Crf,
            word_list: WordList::None,
            epochs: 10,
            rate: 0.1,
            margin: 3.0,
            seed: 0,
            variants: None,
            second_standard: Vec::new(),
            synthetic: Vec::new(),
            prune: 0.05,
        }
    }
}

/// A word of the corpus: what was known of it before, and its count in each fold.
struct CorpusWord<'a> {
    spelling: &'a [Symbol],
    known: Word,
    counts: [u32; FOLDS],
}

fn read_main_corpus<'a>(
    vocabulary: &mut Vocabulary<'a>,
    corpus: &'a [Vec<String>],
) -> Result<Vec<Sentence>> {
    let sentences = vocabulary.read(corpus)?;
    ensure!(!sentences.is_empty(), "the corpus has no words");
    Ok(sentences)
}

/// Folds are unbroken runs, since a new document is where new words come from.
fn folds<T>(sentences: &[T]) -> impl Iterator<Item = &[T]> {
    sentences.chunks(sentences.len().div_ceil(FOLDS).max(1))
}

fn corpus_words<'a>(
    model: &Model,
    vocabulary: &'a Vocabulary,
    sentences: &[Sentence],
) -> Vec<CorpusWord<'a>> {
    let mut counts = vec![[0u32; FOLDS]; vocabulary.spellings.len()];
    for (fold, sentences) in folds(sentences).enumerate() {
        sentences.iter().flatten().for_each(|&word| counts[word as usize][fold] += 1);
    }
    let (mut words, mut places) = (Vec::new(), FxHashMap::default());
    for (spelling, counts) in vocabulary.spellings.iter().zip(counts) {
        if spelling.len() <= MAX_WORD && counts != [0; FOLDS] {
            let place = *places.entry(spelling).or_insert_with(|| {
                words.push(CorpusWord {
                    spelling,
                    known: model.lexicon.get(spelling),
                    counts: [0; FOLDS],
                });
                words.len() - 1
            });
            words[place].counts.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
    }
    words
}

/// Enters the corpus's words in the lexicon, leaving out the occurrences in one fold.
fn set_corpus_words(lexicon: &mut Lexicon, words: &[CorpusWord], hidden: Option<usize>) {
    for &CorpusWord { spelling, known, counts } in words {
        let count = counts.iter().sum::<u32>() - hidden.map_or(0, |fold| counts[fold]);
        let frequency = known.frequency() + OCCURRENCE * f64::from(count);
        let word = match count {
            0 => known,
            _ if known.is_from_user() => known,
            _ => Word::new(frequency, known.tag(), known.seen() + count),
        };
        lexicon.set(spelling, word);
    }
}

fn enter_list(model: &mut Model, entries: &[Entry]) {
    let mut units = Units::default();
    for Entry { word, frequency, tag } in entries {
        units.scan(&model.alphabet, &codes(word.trim()));
        let is_shape = matches!(units.symbols[..], [symbol] if usize::from(symbol) < shape::COUNT);
        if (1..=MAX_WORD).contains(&units.len()) && !is_shape && *frequency != Some(0.0) {
            let word =
                Word::new(frequency.unwrap_or(LISTED), tag.as_deref().map_or(0, tag_group), 0);
            let known = model.lexicon.get(&units.symbols);
            if !known.exists() || word.cost() < known.cost() {
                model.lexicon.set(&units.symbols, word);
            }
        }
    }
}

/// A model with the words and characters of `source`, and none of its weights.
fn words_alone(source: &Model) -> Model {
    let mut lexicon = Lexicon::with_capacity(0, 0);
    let mut words = Vec::new();
    source.lexicon.for_each_word(|symbols, word| words.push((symbols.to_vec(), word.unseen())));
    words.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    words.iter().for_each(|(symbols, word)| lexicon.set(symbols, *word));
    Model::blank(source.alphabet.clone(), lexicon, SCALE)
}

/// Trains a new model. `embedded` is called only if something of the embedded model is needed.
pub fn train(
    corpus: &[Vec<String>],
    options: &Training,
    embedded: impl Fn() -> &'static Model,
    progress: Progress,
) -> Result<Model> {
    if options.method == Method::Counts {
        ensure!(
            matches!(options.word_list, WordList::None),
            "the counting method uses no word list"
        );
        return classical::train(corpus);
    }
    let model = match (&options.word_list, &options.variants) {
        (WordList::Embedded, _) => words_alone(embedded()),
        (_, variants) => {
            let variants = match variants {
                Some(pairs) => pairs.iter().map(|&(from, to)| [from.into(), to.into()]).collect(),
                None => embedded().alphabet.variants().unwrap_or_default(),
            };
            Model::blank(Alphabet::new(Some(&variants)), Lexicon::with_capacity(0, 0), SCALE)
        }
    };
    let &Training { epochs, rate, margin, seed, .. } = options;
    ensure!(rate > 0.0 && rate <= 1.0, "the rate must be above 0 and at most 1, not {rate}");
    ensure!((0.0..=20.0).contains(&margin), "the margin must be from 0 to 20, not {margin}");
    let settings = Settings { epochs, rate, margin, dropout: DROPOUT, seed };
    learn(model, corpus, options, settings, false, progress)
}

/// A copy of `base` with the corpus's words added and its weights moved towards the corpus.
pub fn adapt(
    base: &Model,
    corpus: &[Vec<String>],
    epochs: usize,
    seed: u64,
    progress: Progress,
) -> Result<Model> {
    ensure!(
        base.counts.is_none(),
        "a segmenter trained by counting cannot be adapted: train it again on both corpora"
    );
    // With a narrower margin than the embedded model was trained to, its weights would drift.
    let settings = Settings { epochs, rate: 0.05, margin: 6.0, dropout: 0.1, seed };
    learn(
        base.clone(),
        corpus,
        &Training { prune: 0.02, ..Training::default() },
        settings,
        true,
        progress,
    )
}

fn learn(
    mut model: Model,
    corpus: &[Vec<String>],
    options: &Training,
    settings: Settings,
    adapting: bool,
    progress: Progress,
) -> Result<Model> {
    ensure!(settings.epochs > 0, "epochs must be at least 1");
    let entries = match &options.word_list {
        WordList::Entries(entries) => &entries[..],
        _ => &[],
    };
    entries.iter().try_for_each(Entry::check_frequency)?;
    let mut vocabulary = Vocabulary::default();
    let main = read_main_corpus(&mut vocabulary, corpus)?;
    let second = vocabulary.read(&options.second_standard)?;
    let synthetic = vocabulary.read(&options.synthetic)?;
    vocabulary.spell(&mut model, entries.iter().map(|entry| &entry.word[..]))?;
    vocabulary.free_joining_signs(&mut model);
    enter_list(&mut model, entries);
    let words = corpus_words(&model, &vocabulary, &main);
    set_corpus_words(&mut model.lexicon, &words, None);
    let habits = (!adapting).then(|| habits::survey(&model.lexicon, model.alphabet.len()));
    if let Some(habits) = &habits {
        habits::classify(&mut model, habits);
    }
    // Without a word list, a character's habits say nothing that its own weights cannot.
    let has_list = !matches!(options.word_list, WordList::None);
    let layout = Layout::new(
        &model,
        vocabulary.pairs(main.iter().chain(&second).chain(&synthetic)),
        habits.as_deref().filter(|_| has_list),
    );
    let mut examples = Vec::new();
    let mut analyse = |model: &Model, sentences: &[Sentence], second_standard: bool| {
        let stretches = vocabulary.stretches(model, sentences);
        let parts = parallel::map(stretches.chunks(STRETCHES_PER_JOB), |stretches| {
            Ok(layout.examples(model, &vocabulary, stretches, second_standard, adapting))
        });
        parts.map(|parts| examples.extend(parts.into_iter().flatten()))
    };
    let mut synthetic_folds = folds(&synthetic);
    for (fold, sentences) in folds(&main).enumerate() {
        set_corpus_words(&mut model.lexicon, &words, Some(fold));
        analyse(&model, sentences, false)?;
        analyse(&model, synthetic_folds.next().unwrap_or_default(), false)?;
    }
    set_corpus_words(&mut model.lexicon, &words, None);
    synthetic_folds.try_for_each(|sentences| analyse(&model, sentences, false))?;
    analyse(&model, &second, true)?;

    let rows = layout.rows * if second.is_empty() { 1 } else { 2 };
    let (weights, chain) = crf::train(&examples, rows, &model.chain(), settings, progress)?;
    layout.add_to(&mut model, &weights, options.prune);
    model.set_chain(chain);
    // This fits held-out parts of the training corpora at both margins in use.
    model.temperature = model.temperature.max(1.0 + settings.margin / 2.0);
    Ok(model)
}
