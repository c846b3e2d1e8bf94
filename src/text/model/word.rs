//! What the lexicon knows about a word, in fourteen bits.

/// Frequencies are counts in a corpus of this many words, the size behind jieba's dictionary.
const CORPUS_SIZE: f64 = 60e6;
/// Costs are negative log-probabilities in these parts of a nat.
const COST_UNIT: f64 = 7.0;

/// From the lowest bit: the cost (7 bits), the part of speech (4), how often the training corpus
/// had it (2), and whether the user added it (1). Zero is no word at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word(pub i16);

/// The groups of jieba's part-of-speech tags that the model tells apart. Zero is any other.
const TAG_GROUPS: [&[&str]; 16] = [
    &[],
    &["n"],
    &["v"],
    &["vn"],
    &["nr"],
    &["nrfg"],
    &["nrt"],
    &["ns"],
    &["nt"],
    &["nz", "j"],
    &["i"],
    &["l"],
    &["m", "mq", "q"],
    &["a", "ad", "an", "b", "z"],
    &["c", "d", "p", "r", "u", "ud", "ug", "uj", "ul", "uv", "uz", "y"],
    &["f", "s", "t"],
];

/// The group of one of jieba's tags.
pub fn tag_group(tag: &str) -> u8 {
    TAG_GROUPS.iter().position(|group| group.contains(&tag)).unwrap_or(0) as u8
}

impl Word {
    pub const NONE: Self = Self(0);
    pub const BITS: u32 = 14;
    pub const COST: i16 = 0x7F;
    pub const KIND_SHIFT: u32 = 7;
    /// The part of speech and the corpus count together, after the shift.
    pub const KINDS: i16 = 64;
    const SEEN_SHIFT: u32 = 11;
    pub const USER: i16 = 1 << 13;

    /// A word with this frequency and tag group that the training corpus had `seen` times.
    pub fn new(frequency: f64, tag: u8, seen: u32) -> Self {
        let cost =
            (COST_UNIT * libm::log(CORPUS_SIZE / frequency)).round().clamp(1.0, Self::COST.into());
        let seen = [1, 2, 5].iter().filter(|&&least| seen >= least).count() as i16;
        Self(cost as i16 | i16::from(tag) << Self::KIND_SHIFT | seen << Self::SEEN_SHIFT)
    }

    pub fn exists(self) -> bool {
        self != Self::NONE
    }

    pub fn cost(self) -> i16 {
        self.0 & Self::COST
    }

    pub fn frequency(self) -> f64 {
        if !self.exists() {
            return 0.0;
        }
        CORPUS_SIZE * libm::exp(-f64::from(self.cost()) / COST_UNIT)
    }

    pub fn tag(self) -> u8 {
        (self.0 >> Self::KIND_SHIFT & 15) as u8
    }

    /// A corpus count that [`Self::new`] reads back as this word's.
    pub fn seen(self) -> u32 {
        [0, 1, 2, 5][(self.0 >> Self::SEEN_SHIFT & 3) as usize]
    }

    /// The same word, as if the training corpus never had it.
    pub fn unseen(self) -> Self {
        Self(self.0 & !(3 << Self::SEEN_SHIFT))
    }

    pub fn is_from_user(self) -> bool {
        self.0 & Self::USER != 0
    }

    pub fn with_user_flag(self) -> Self {
        Self(self.0 | Self::USER)
    }
}
