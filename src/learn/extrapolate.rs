//! Jumps ahead along a slowly converging run, by Varadhan and Roland's squared extrapolation.

use crate::Result;
use crate::emission::Spec;
use crate::hmm::{Hmm, MarkovChain};

/// How far to jump, from the gains of two successive iterations; None unless they fade slowly.
///
/// Gains, unlike parameters, have no units. The result is rounded to a half power of two, so that
/// rounding noise in them almost never changes the run.
pub(super) fn stride(earlier: f64, later: f64, longest: f64) -> Option<f64> {
    let rate = (later / earlier).sqrt().min(1.0);
    let stride = ((2.0 * (1.0 - rate).recip().min(longest).log2()).floor() / 2.0).exp2();
    (earlier > 0.0 && later > 0.0 && stride >= 2.0).then_some(stride)
}

/// The model `stride` along three successive ones. Fails if that is not a valid model.
pub(super) fn extrapolate(models: [&Hmm; 3], stride: f64) -> Result<Hmm> {
    let last = models[2].chain();
    let moves = models.map(|model| {
        last.transition()
            .entries()
            .map(|(from, to, _)| model.chain().transition().get(from, to))
            .collect::<Vec<_>>()
    });
    let transition = last.transition().with_values(along(
        moves.each_ref().map(|moves| &moves[..]),
        stride,
        true,
    ));
    let chain = MarkovChain::checked(
        along(models.map(|model| model.chain().start()), stride, true),
        transition,
        true,
    )?;
    let [first, second, third] = models.map(|model| model.emission().spec());
    Hmm::from_parts(chain, extrapolate_spec(&first?, &second?, third?, stride).build()?)
}

fn extrapolate_spec(first: &Spec, second: &Spec, mut last: Spec, stride: f64) -> Spec {
    for (name, array) in &mut last.arrays {
        array.values = along(
            [&first.arrays[name].values, &second.arrays[name].values, &array.values],
            stride,
            array.is_positive,
        );
    }
    last.options.insert("normalize".into(), "true".into());
    let parts =
        std::mem::take(&mut last.parts).into_iter().zip(first.parts.iter().zip(&second.parts));
    Spec {
        parts: parts
            .map(|(last, (first, second))| extrapolate_spec(first, second, last, stride))
            .collect(),
        ..last
    }
}

fn along([first, second, third]: [&[f64]; 3], stride: f64, is_positive: bool) -> Vec<f64> {
    let jump =
        |a: f64, b: f64, c: f64| a + 2.0 * stride * (b - a) + stride * stride * ((c - b) - (b - a));
    let value = |((&a, &b), &c): ((&f64, &f64), &f64)| match is_positive {
        false => jump(a, b, c),
        true if a.min(b).min(c) < 1e-200 => c,
        // In logarithms it stays positive, and the bound keeps it from vanishing for good.
        true => jump(a.ln(), b.ln(), c.ln()).exp().clamp(c / 16.0, c * 16.0),
    };
    first.iter().zip(second).zip(third).map(value).collect()
}
