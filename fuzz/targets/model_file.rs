#![no_main]

use hmmrs::emission::Observations;
use hmmrs::hmm::{Hmm, MarkovChain};
use hmmrs::text::{Entry, Mode, Segmenter, Tagger};

const TEXT: &str = "他们在图书馆喝Blue Kettle的绿茶。2031年的方案非常好！";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // With a wrong checksum, nothing behind it would be reached.
    let body = &input[..input.len().saturating_sub(4)];
    let file = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    if let Ok(mut segmenter) = Segmenter::from_bytes(&file) {
        segmenter.add_word(&Entry { frequency: Some(5.0), ..Entry::from("红茶馆") }).unwrap();
        assert_eq!(segmenter.cut(TEXT).concat(), TEXT);
        assert!(!segmenter.cut_with(TEXT, Mode::Search).is_empty());
        let _refused =
            segmenter.boundary_probabilities(&TEXT.chars().map(u32::from).collect::<Vec<_>>());
        let _absent = segmenter.probabilities();
        Segmenter::from_bytes(&segmenter.to_brief_bytes().unwrap()).unwrap();
    }
    if let Ok((model, names)) = Hmm::from_bytes(&file) {
        let features = model.emission().features();
        let (mut states, mut values) = ([0; 8], vec![0.0; 8 * features]);
        if model.sample(&[8], 0, &mut states, &mut values).is_ok()
            && let Ok(totals) =
                Observations::rows(&values, features).and_then(|data| model.log_likelihood(&data))
        {
            assert!(!totals[0].is_nan());
        }
        Hmm::from_bytes(&model.to_bytes(&names).unwrap()).unwrap();
    }
    if let Ok((chain, names)) = MarkovChain::from_bytes(&file) {
        assert!(chain.distribution(3).unwrap().iter().all(|share| share.is_finite()));
        MarkovChain::from_bytes(&chain.to_bytes(&names).unwrap()).unwrap();
    }
    if let Ok(tagger) = Tagger::from_bytes(&file) {
        let tags = tagger.tag(&["the", "foxes", "sleep"]);
        assert!(tags.iter().all(|&tag| tag < tagger.tags().len()));
        Tagger::from_bytes(&tagger.to_bytes().unwrap()).unwrap();
    }
});
