//! The segmenter's public face.

#[cfg(feature = "arrow")]
mod arrow;
mod batch;
mod cuts;
mod engine;
mod evaluate;
mod lines;
mod refine;
mod source;
mod words;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use batch::{Job, Part};
pub use evaluate::Evaluation;
pub use lines::{Format, LineCutter};
pub use source::Text;
pub use words::{Entry, MAX_USER_WORD};

use super::learn::Progress;
use super::model::{Model, file, states_of_word};
use super::rules::phrases::{Mark, Phrases};
use super::train::classical::{self, Probabilities};
use super::train::{self, Training};
use crate::Result;
use crate::store::{Reader, Writer};
use engine::Scratch;

const KIND: &str = "segmenter";

static EMBEDDED: OnceLock<Arc<Model>> = OnceLock::new();

/// Threads that race here each unpack a copy, since a lock held for that long could be left held in
/// a forked child.
fn embedded_model() -> &'static Arc<Model> {
    EMBEDDED.get().unwrap_or_else(|| {
        let embedded = Segmenter::from_bytes(include_bytes!("../embedded.hmmrs"));
        let model = embedded.expect("the embedded model is a valid file").model;
        EMBEDDED.get_or_init(|| model)
    })
}

/// The start and end offsets of a token.
pub type Span = [usize; 2];

/// For each offset that the spans cover: B, M or E for the beginning, middle or end of a token, or S
/// for a token of length one.
pub fn labels(spans: &[Span]) -> String {
    let states = spans.iter().flat_map(|[start, end]| states_of_word(end - start));
    states.map(|state| ['B', 'M', 'E', 'S'][state]).collect()
}

/// Which tokens a text gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Its words. They join back to the text.
    #[default]
    Default,
    /// Before each long word, also the shorter known words inside it.
    Search,
    /// Its words, with those that are not in the word list split into ones that are.
    Known,
    /// As `Search`, on the words of `Known`.
    KnownSearch,
    /// Every known word, overlapping or not, and whatever is in none of them.
    All,
}

/// Cuts Chinese text into words. Clones are cheap, and independent of each other.
///
/// ```
/// let mut segmenter = hmmrs::text::Segmenter::embedded();
/// assert_eq!(segmenter.cut("研究生命的起源"), ["研究", "生命", "的", "起源"]);
/// segmenter.add_word(&"生命的起源".into())?;
/// assert_eq!(segmenter.cut("研究生命的起源"), ["研究", "生命的起源"]);
/// # Ok::<(), hmmrs::Error>(())
/// ```
#[derive(Clone)]
pub struct Segmenter {
    model: Arc<Model>,
    phrases: Arc<Phrases>,
}

#[derive(Serialize, Deserialize)]
struct Fields {
    /// `None` stands for the embedded model.
    model: Option<file::Fields>,
}

const WORD_LISTS: [(&str, Mark); 2] =
    [("forced_words", Mark::Forced), ("removed_words", Mark::Removed)];

impl Segmenter {
    /// The model that ships with the crate. It is unpacked once, on first use.
    pub fn embedded() -> Self {
        Self { model: embedded_model().clone(), phrases: Arc::default() }
    }

    /// Learns from sentences that are already cut into words.
    pub fn train(corpus: &[Vec<String>], options: &Training, progress: Progress) -> Result<Self> {
        let model = train::train(corpus, options, || embedded_model(), progress)?;
        Ok(Self { model: Arc::new(model), phrases: Arc::default() })
    }

    /// A new segmenter, tuned with a few sentences that are already cut into words.
    pub fn adapt(
        &self,
        corpus: &[Vec<String>],
        epochs: usize,
        seed: u64,
        progress: Progress,
    ) -> Result<Self> {
        let model = train::adapt(&self.model, corpus, epochs, seed, progress)?;
        Ok(Self { model: Arc::new(model), phrases: self.phrases.clone() })
    }

    /// The words of a text, found on this thread. They join back to it.
    pub fn cut<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.cut_with(text, Mode::Default)
    }

    /// The tokens of a text in any mode, found on this thread.
    pub fn cut_with<'a>(&self, text: &'a str, mode: Mode) -> Vec<&'a str> {
        Scratch::with(|scratch, spans| {
            self.push_spans(text, 0..text.end(), mode, scratch, spans);
            // SAFETY: a span runs from the offset of one of the text's characters to that of a later
            // one, or to its end.
            spans.iter().map(|&[start, end]| unsafe { text.get_unchecked(start..end) }).collect()
        })
    }

    /// Appends the offsets of a text's tokens, found on this thread.
    pub fn spans<T: Text + ?Sized>(&self, text: &T, mode: Mode, spans: &mut Vec<Span>) {
        Scratch::with(|scratch, _| self.push_spans(text, 0..text.end(), mode, scratch, spans));
    }

    /// The probabilities of a segmenter that was trained by counting.
    pub fn probabilities(&self) -> Option<Probabilities> {
        classical::probabilities(&self.model)
    }

    /// The bytes of a model file, with the user's words. Equal segmenters give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.serialise(true)
    }

    /// As [`Self::to_bytes`], but the embedded model is named instead of copied. That suits sending
    /// a segmenter to another process, and not keeping it: the embedded model changes with releases.
    pub fn to_brief_bytes(&self) -> Result<Vec<u8>> {
        self.serialise(!self.is_embedded())
    }

    fn is_embedded(&self) -> bool {
        EMBEDDED.get().is_some_and(|embedded| Arc::ptr_eq(embedded, &self.model))
    }

    fn serialise(&self, with_model: bool) -> Result<Vec<u8>> {
        let mut file = Writer::default();
        for (name, mark) in WORD_LISTS {
            file.put(name, self.phrases.words(mark).join("\n").as_bytes());
        }
        let model = with_model.then(|| self.model.write(&mut file));
        file.finish(KIND, &Fields { model })
    }

    /// Reads the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let file = Reader::new(bytes)?;
        let mut phrases = Phrases::default();
        for (name, mark) in WORD_LISTS {
            for word in String::from_utf8_lossy(file.bytes::<u8>(name)?).split_terminator('\n') {
                phrases.set(&words::checked(word)?, mark);
            }
        }
        let model = match file.fields::<Fields>(KIND)?.model {
            Some(fields) => Arc::new(Model::read(&file, fields)?),
            None => embedded_model().clone(),
        };
        Ok(Self { model, phrases: Arc::new(phrases) })
    }
}

impl std::fmt::Display for Segmenter {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let origin = match () {
            () if self.is_embedded() => "embedded",
            () if self.model.counts.is_some() => "counts",
            () => "crf",
        };
        let [forced, removed] = WORD_LISTS.map(|(_, mark)| self.phrases.words(mark).len());
        let known = self.model.lexicon.word_count();
        write!(out, "{origin}, {known} known words, {forced} forced, {removed} removed")
    }
}
