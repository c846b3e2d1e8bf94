//! Samples from a model, learns it back, and decodes: `cargo run --release --example fit`.

use std::sync::Arc;

use hmmrs::emission::{Covariance, Gaussian, Observations};
use hmmrs::hmm::Hmm;
use hmmrs::learn::{FitOptions, Start, Topology, fit};

fn main() -> hmmrs::Result<()> {
    let emission = Gaussian::new(2, vec![0.0, 3.0], vec![1.0, 0.5], Covariance::Full)?;
    let truth = Hmm::new(&[0.5, 0.5], &[0.95, 0.05, 0.1, 0.9], emission.clone())?;
    let (mut states, mut values) = (vec![0; 10_000], vec![0.0; 10_000]);
    truth.sample(&[10_000], 7, &mut states, &mut values)?;

    let data = Observations::new(&values);
    let result =
        fit(&data, Start::Fresh(Arc::new(emission), Topology::Ergodic), &FitOptions::default())?;
    println!("transitions {:.3?}", result.model.chain().transition().values());
    println!("means {:.3?}", result.model.emission().spec()?.arrays["means"].values);

    let (path, _) = result.model.viterbi(&data)?;
    let right = path.iter().zip(&states).filter(|(found, drawn)| found == drawn).count();
    println!("{right} of {} states decoded right", states.len());
    Ok(())
}
