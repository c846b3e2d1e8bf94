//! The Rust runners: `text-runner (hmmrs | jieba-rs) JOB TEXTS [WORDS]`. See `../runner.py` for the
//! protocol.

use std::error::Error;
use std::fs::read_to_string;
use std::hint::black_box;
use std::time::Instant;

use hmmrs::text::{Mode, Segmenter};
use jieba_rs::Jieba;

const LEAST_ROUNDS: usize = 3;
const LEAST_SECONDS: f64 = 0.4;

/// `cut` gives each library's own token type, so that neither pays for a conversion.
fn measure<'a, T>(texts: &[&'a str], cut: impl Fn(&'a str) -> Vec<T>, word: impl Fn(&T) -> &str) {
    let (mut checksum, mut characters) = (crc32fast::Hasher::new(), 0);
    for token in texts.iter().flat_map(|text| cut(text)) {
        checksum.update(word(&token).as_bytes());
        checksum.update(b"\0");
        characters += word(&token).chars().count();
    }
    let mut times = Vec::new();
    while times.len() < LEAST_ROUNDS || times.iter().sum::<f64>() < LEAST_SECONDS {
        let start = Instant::now();
        texts.iter().for_each(|text| drop(black_box(cut(text))));
        times.push(start.elapsed().as_secs_f64());
    }
    let (seconds, checksum) = (times.into_iter().fold(f64::MAX, f64::min), checksum.finalize());
    println!(r#"{{"seconds": {seconds}, "checksum": {checksum}, "characters": {characters}}}"#);
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, job, path, dictionary @ ..] = &arguments[..] else {
        return Err("usage: text-runner (hmmrs | jieba-rs) JOB TEXTS [WORDS]".into());
    };
    let (content, words) =
        (read_to_string(path)?, dictionary.first().map(read_to_string).transpose()?);
    let texts: Vec<&str> =
        if job == "document" { vec![&content] } else { content.lines().collect() };
    let words = words.as_deref().unwrap_or_default().lines();
    if name == "hmmrs" {
        let mut segmenter = Segmenter::embedded();
        for word in words {
            segmenter.add_word(&word.into())?;
        }
        let mode = if job == "search" { Mode::Search } else { Mode::Default };
        measure(&texts, |text| segmenter.cut_with(text, mode), |word| word);
    } else {
        let mut jieba = Jieba::new();
        for word in words {
            jieba.add_word(word, None, None);
        }
        let cut = if job == "search" { Jieba::cut_for_search } else { Jieba::cut };
        measure(&texts, |text| cut(&jieba, text, true), |token| token.word);
    }
    Ok(())
}
