//! hmmrs, from Rust. Its outputs are allocated once, outside the timing.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use hmmrs::emission::{Array, Observations, Spec, UpdateOptions};
use hmmrs::hmm::{Hmm, MarkovChain};
use hmmrs::inference::Matrix;
use hmmrs::learn::{Counts, maximize};

/// The call's fastest time in a tenth of a second. Quick calls are timed in groups.
fn least_seconds<T>(mut call: impl FnMut() -> hmmrs::Result<T>) -> hmmrs::Result<(f64, T)> {
    let (begun, mut least, mut repeats) = (Instant::now(), f64::INFINITY, 1);
    loop {
        let start = Instant::now();
        (1..repeats).try_for_each(|_| call().map(drop))?;
        let result = call()?;
        least = least.min(start.elapsed().as_secs_f64() / f64::from(repeats));
        if begun.elapsed().as_secs_f64() > 0.1 {
            return Ok((least, result));
        }
        repeats = (1e-4 / least) as u32 + 1;
    }
}

fn run(folder: &Path) -> Result<(), Box<dyn Error>> {
    let about = std::fs::read_to_string(folder.join("about.txt"))?;
    let options: BTreeMap<String, String> = about
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    let (states, features): (usize, usize) =
        (options["states"].parse()?, options["features"].parse()?);
    let mut arrays = BTreeMap::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".f64") {
            let values = std::fs::read(entry.path())?
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f64::from_le_bytes(bytes))
                .collect();
            arrays
                .insert(name.to_owned(), Array { shape: vec![states], values, is_positive: false });
        }
    }
    let [start, transition, values, lengths] =
        ["start", "transition", "values", "lengths"].map(|name| arrays[name].values.clone());
    let emission =
        Spec { family: options["family"].clone(), options, arrays, parts: Vec::new() }.build()?;
    let model =
        Hmm::from_parts(MarkovChain::new(start, Matrix::dense(states, &transition)?)?, emission)?;
    let lengths: Vec<usize> = lengths.into_iter().map(|length| length as usize).collect();
    let data = Observations::rows(&values, features)?.with_lengths(lengths.iter().copied())?;
    let (mut path, mut rows, mut drawn) =
        (vec![0; data.steps()], vec![0.0; data.steps() * states], values.clone());

    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let (seconds, totals) = least_seconds(|| model.log_likelihood(&data))?;
    println!("{name} likelihood {seconds} {}", totals.iter().sum::<f64>());
    let (seconds, totals) =
        least_seconds(|| model.infer(&data, |trellis| trellis.viterbi(&mut path)))?;
    println!("{name} viterbi {seconds} {}", totals.iter().sum::<f64>());
    let (seconds, _) =
        least_seconds(|| model.infer(&data, |trellis| trellis.posterior(&mut rows)))?;
    println!("{name} posterior {seconds} {}", rows.iter().step_by(states).sum::<f64>());
    let (seconds, new) = least_seconds(|| {
        maximize(&model, &Counts::expect(&model, &data)?, &UpdateOptions::default())
    })?;
    println!("{name} em {seconds} {}", new.chain().transition().get(0, 0));
    let (seconds, ()) = least_seconds(|| model.sample(&lengths, 0, &mut path, &mut drawn))?;
    println!("{name} sample {seconds} {}", path.len());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Ok(level) = std::env::var("HMMRS_SIMD") {
        hmmrs::simd::set_level(&level)?;
    }
    std::env::args_os().skip(1).try_for_each(|folder| run(&PathBuf::from(folder)))
}
