//! The segmenter as a Rust user sees it.

use hmmrs::text::{Format, LineCutter, Mode, Segmenter, Training};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_segmentation::UnicodeSegmentation;

const AWKWARD: &str = "[的一研究生命绿茶𠮷。，“… \t\r\naZé_'.+#@:/%,05５あー한ᄀ\u{301}\u{200d}\u{fe0f}\u{20e3}👩🏽🇨🇳\u{600}]{0,60}";

fn cut_lines(chunks: &[&str], format: Format) -> String {
    let (mut cutter, mut output) =
        (LineCutter::new(Segmenter::embedded(), Mode::Default, format), Vec::new());
    chunks.iter().for_each(|chunk| cutter.feed(chunk, &mut output).unwrap());
    cutter.finish(&mut output).unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn a_trained_segmenter_survives_its_file() {
    let corpus = vec![["我们", "喜欢", "绿茶"].map(String::from).to_vec()];
    let trained = Segmenter::train(&corpus, &Training::default(), &|_| Ok(())).unwrap();
    let loaded = Segmenter::from_bytes(&trained.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.cut("绿茶喜欢我们"), ["绿茶", "喜欢", "我们"]);
    assert_eq!(loaded.evaluate(&corpus).unwrap().f1(), 1.0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn bytes_and_code_points_give_the_same_tokens(text in AWKWARD) {
        let (segmenter, mut spans) = (Segmenter::embedded(), Vec::new());
        let codes: Vec<u32> = text.chars().map(u32::from).collect();
        segmenter.spans(&codes[..], Mode::Default, &mut spans);
        let tokens = segmenter.cut(&text);
        prop_assert_eq!(tokens.concat(), &text[..]);
        prop_assert!(spans.iter().map(|[start, end]| end - start).eq(tokens.iter().map(|token| token.chars().count())));
        prop_assert_eq!(segmenter.cut_batch(&[&text], Mode::Default).unwrap(), [tokens]);
    }

    #[test]
    fn a_batch_gives_each_text_its_own_tokens(texts in prop::collection::vec(AWKWARD, 0..6), forced in "[研究生命aZ。 ]{2,4}") {
        let mut segmenter = Segmenter::embedded();
        prop_assume!(segmenter.add_word(&forced[..].into()).is_ok());
        let texts: Vec<&str> = texts.iter().map(|text| &text[..]).collect();
        for mode in [Mode::Default, Mode::Search, Mode::Known, Mode::KnownSearch, Mode::All] {
            let alone: Vec<_> = texts.iter().map(|text| segmenter.cut_with(text, mode)).collect();
            prop_assert_eq!(segmenter.cut_batch(&texts, mode).unwrap(), alone);
        }
    }

    /// White space is the one exception: a mark after it begins the next token.
    #[test]
    fn no_cluster_is_cut(text in AWKWARD) {
        let mut end = 0;
        for token in Segmenter::embedded().cut(&text) {
            end += token.len();
            let is_boundary = end == text.len() || text.grapheme_indices(true).any(|(start, _)| start == end);
            let at_blank = token.ends_with(char::is_whitespace) || text[end..].starts_with(char::is_whitespace);
            prop_assert!(is_boundary || at_blank, "cut after {:?}", &text[..end]);
        }
    }

    #[test]
    fn chunks_of_a_stream_change_nothing(first in AWKWARD, second in AWKWARD) {
        let whole = format!("{first}{second}");
        for format in [Format::Json, Format::Delimited("|".into())] {
            let output = cut_lines(&[&whole], format.clone());
            prop_assert_eq!(output.lines().count(), whole.lines().count());
            prop_assert_eq!(cut_lines(&[&first, &second], format), output);
        }
    }
}

#[test]
fn a_window_of_any_length_can_be_one_token() {
    // The second word fits no window beside the first, and the free end makes the model read both.
    let (mut segmenter, second) = (Segmenter::embedded(), "茶".repeat(256));
    segmenter.add_word(&second[..].into()).unwrap();
    for len in 1..=256 {
        let first = "绿".repeat(len);
        segmenter.add_word(&first[..].into()).unwrap();
        assert_eq!(segmenter.cut(&format!("{first}{second}研究")), [&first[..], &second, "研究"]);
    }
}
