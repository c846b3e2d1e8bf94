//! Cuts Chinese text into words: `cargo run --release --example segment -- 今天天气不错`.

use hmmrs::text::{Mode, Segmenter};

fn main() -> hmmrs::Result<()> {
    let text = std::env::args().nth(1).unwrap_or_else(|| "他在云端茶馆的图书馆看书".into());
    let mut segmenter = Segmenter::embedded();
    segmenter.add_word(&"云端茶馆".into())?;
    println!("{}", segmenter.cut(&text).join("/"));
    println!("{}", segmenter.cut_with(&text, Mode::Search).join("/"));
    Ok(())
}
