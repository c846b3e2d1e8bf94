//! Learning through the crate's own interface.

use hmmrs::Result;
use hmmrs::emission::{Covariance, Gaussian, Observations, StudentT, UpdateOptions};
use hmmrs::hmm::Hmm;
use hmmrs::learn::{Counts, maximize};

#[test]
fn counts_suit_no_other_family_and_no_other_zeros() -> Result<()> {
    let normal = || Gaussian::new(2, vec![0.0, 1.0], vec![1.0; 2], Covariance::Diagonal);
    let heavy = StudentT::new(vec![0.0, 1.0], vec![1.0; 2], vec![5.0; 2])?;
    let (start, forwards, backwards) = ([0.5; 2], [0.5, 0.5, 0.0, 1.0], [1.0, 0.0, 0.5, 0.5]);
    let (own, data) =
        (Hmm::new(&start, &forwards, normal()?)?, Observations::new(&[0.1, 0.4, 1.2]));
    let (mut counts, options) = (Counts::expect(&own, &data)?, UpdateOptions::default());
    maximize(&own, &counts, &options)?;
    for (other, cause) in [
        (Hmm::new(&start, &forwards, heavy)?, "different emission"),
        (Hmm::new(&start, &backwards, normal()?)?, "different states or transitions"),
    ] {
        let stepped = maximize(&other, &counts, &options).map(drop);
        for result in [stepped, counts.add(&Counts::expect(&other, &data)?)] {
            assert!(result.is_err_and(|error| error.to_string().contains(cause)), "{cause}");
        }
    }
    Ok(())
}
