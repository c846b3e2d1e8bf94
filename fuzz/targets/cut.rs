#![no_main]

use std::sync::LazyLock;

use hmmrs::text::{Entry, Method, Mode, Segmenter, Training};

/// Small, so that adding a word with a frequency copies little.
static SEGMENTERS: LazyLock<[Segmenter; 2]> = LazyLock::new(|| {
    let words = ["研究", "生命", "的", "起源", "。", "图书馆", "一个", "T恤", "2031年", "……"];
    [Method::Crf, Method::Counts].map(|method| {
        let options = Training { method, variants: Some(Vec::new()), ..Training::default() };
        Segmenter::train(&[words.map(String::from).to_vec()], &options, &|_| Ok(())).unwrap()
    })
});

/// Random bytes are seldom Chinese, so each high byte stands for an interesting character.
fn decode(bytes: &[u8]) -> String {
    let special: Vec<char> = "研究生命的起源图书馆一个恤年。，…𠮷Ａ５．あ한ᄀé\u{301}\u{200d}\u{fe0f}\u{20e3}👩🇨\u{600}\u{3000}".chars().collect();
    let character = |&byte: &u8| {
        if byte < 128 { byte.into() } else { special[usize::from(byte) % special.len()] }
    };
    bytes.iter().map(character).collect()
}

/// A user's word, and its frequency.
type UserWord<'a> = (&'a [u8], Option<u8>);

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<UserWord<'_>>, &str, &[u8])| {
    let (choice, words, raw, bytes) = input;
    let mut segmenter =
        SEGMENTERS.get(usize::from(choice % 3)).cloned().unwrap_or_else(Segmenter::embedded);
    for (word, frequency) in words {
        let frequency = frequency.filter(|_| choice % 3 < 2).map(f64::from);
        let _refused = segmenter.add_word(&Entry { word: decode(word), frequency, tag: None });
    }
    let text = format!("{raw}{}", decode(bytes)).repeat(1 + usize::from(choice / 240) * 40);
    let codes: Vec<u32> = text.chars().map(u32::from).collect();
    for mode in [Mode::Default, Mode::Known, Mode::Search, Mode::KnownSearch, Mode::All] {
        let (tokens, mut spans) = (segmenter.cut_with(&text, mode), Vec::new());
        segmenter.spans(&codes[..], mode, &mut spans);
        let lengths = tokens.iter().map(|token| token.chars().count());
        assert!(lengths.eq(spans.iter().map(|[start, end]| end - start)));
        assert!(tokens.iter().all(|token| !token.is_empty()));
        assert!(!matches!(mode, Mode::Default | Mode::Known) || tokens.concat() == text);
    }
    let probabilities = segmenter.boundary_probabilities(&codes).unwrap();
    assert!(probabilities.iter().all(|probability| (0.0..=1.0).contains(probability)));
});
