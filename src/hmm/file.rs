//! Models as files. `names` is text that the caller keeps beside the numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Hmm, MarkovChain};
use crate::Result;
use crate::emission::{Array, Spec};
use crate::error::ensure;
use crate::inference::Matrix;
use crate::store::{Reader, Writer};

#[derive(Serialize, Deserialize)]
struct Fields {
    names: String,
    emission: Option<Outline>,
}

/// A [`Spec`] without its values.
#[derive(Serialize, Deserialize)]
struct Outline {
    family: String,
    options: BTreeMap<String, String>,
    shapes: BTreeMap<String, Vec<usize>>,
    parts: Vec<Outline>,
}

impl Outline {
    fn write(spec: Spec, prefix: &str, writer: &mut Writer) -> Self {
        spec.arrays
            .iter()
            .for_each(|(name, array)| writer.put(&format!("{prefix}.{name}"), &array.values));
        let shapes = spec.arrays.into_iter().map(|(name, array)| (name, array.shape)).collect();
        let parts = spec
            .parts
            .into_iter()
            .enumerate()
            .map(|(index, part)| Self::write(part, &format!("{prefix}.{index}"), writer));
        Self { family: spec.family, options: spec.options, shapes, parts: parts.collect() }
    }

    fn read(self, prefix: &str, reader: &Reader) -> Result<Spec> {
        let array = |(name, shape): (String, Vec<usize>)| {
            let values = reader.get(&format!("{prefix}.{name}"))?;
            let size = shape.iter().try_fold(1usize, |size, &side| size.checked_mul(side));
            ensure!(
                size == Some(values.len()),
                "the model file is damaged: {name} does not have the shape {shape:?}"
            );
            Ok((name, Array { shape, values, is_positive: false }))
        };
        let arrays = self.shapes.into_iter().map(array).collect::<Result<_>>()?;
        let parts = self
            .parts
            .into_iter()
            .enumerate()
            .map(|(index, part)| part.read(&format!("{prefix}.{index}"), reader));
        Ok(Spec {
            family: self.family,
            options: self.options,
            arrays,
            parts: parts.collect::<Result<_>>()?,
        })
    }
}

impl MarkovChain {
    fn writer(&self) -> Writer {
        let (mut writer, matrix) = (Writer::default(), self.transition());
        writer.put("start", self.start());
        writer.put(
            "transition.offsets",
            &matrix.offsets().iter().map(|&offset| offset as u64).collect::<Vec<_>>(),
        );
        writer.put("transition.columns", matrix.columns());
        writer.put("transition.values", matrix.values());
        writer
    }

    fn read(reader: &Reader) -> Result<Self> {
        let offsets = reader
            .get::<u64>("transition.offsets")?
            .into_iter()
            .map(|offset| offset as usize)
            .collect();
        let matrix = Matrix::sparse(
            offsets,
            reader.get("transition.columns")?,
            reader.get("transition.values")?,
        )?;
        Self::new(reader.get("start")?, matrix)
    }

    /// The bytes of a model file.
    pub fn to_bytes(&self, names: &str) -> Result<Vec<u8>> {
        self.writer().finish("markov-chain", &Fields { names: names.into(), emission: None })
    }

    /// The chain in a model file, and its `names`.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, String)> {
        let reader = Reader::new(bytes)?;
        let fields: Fields = reader.fields("markov-chain")?;
        Ok((Self::read(&reader)?, fields.names))
    }
}

impl Hmm {
    /// The bytes of a model file.
    pub fn to_bytes(&self, names: &str) -> Result<Vec<u8>> {
        let mut writer = self.chain().writer();
        let emission = Some(Outline::write(self.emission().spec()?, "emission", &mut writer));
        writer.finish("hmm", &Fields { names: names.into(), emission })
    }

    /// The model in a model file, and its `names`.
    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, String)> {
        let reader = Reader::new(bytes)?;
        let fields: Fields = reader.fields("hmm")?;
        let spec = fields.emission.map(|outline| outline.read("emission", &reader)).transpose()?;
        Ok((
            Self::from_parts(MarkovChain::read(&reader)?, spec.unwrap_or_default().build()?)?,
            fields.names,
        ))
    }
}
