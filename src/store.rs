//! The file format that every saved object shares.
//!
//! A file is valid safetensors. Its one metadata entry holds JSON with the kind of object, the
//! format version and the object's small fields; its last four bytes are a CRC-32 of all the rest.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;

use bytemuck::Pod;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// The format version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

const METADATA_KEY: &str = "hmmrs";
/// Safetensors orders arrays by falling element size, then by name, so this one comes last.
const CHECKSUM_NAME: &str = "~checksum";
/// What follows the eight bytes of header length in every file.
const SIGNATURE: &[u8] = br#"{"__metadata__":{"hmmrs":"#;

const _: () = assert!(cfg!(target_endian = "little"), "safetensors arrays are little-endian");

/// A number type that a file can hold.
pub trait Element: Pod {
    /// Its name in safetensors.
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {
        $(impl Element for $type { const DTYPE: Dtype = Dtype::$dtype; })*
    };
}
elements!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64,
    f32 => F32, f64 => F64);

#[derive(Serialize, Deserialize)]
struct Header {
    kind: String,
    version: u32,
    fields: serde_json::Value,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid!("the model file is damaged: {cause}")
}

/// Refuses a file whose arrays do not fit together.
macro_rules! consistent {
    ($condition:expr, $what:literal) => {
        $crate::error::ensure!($condition, "the model file is damaged: {} do not add up", $what)
    };
}
pub(crate) use consistent;

/// Collects named arrays, then writes them out. The same input always gives the same bytes.
#[derive(Default)]
pub struct Writer {
    arrays: Vec<(String, Dtype, usize, Vec<u8>)>,
}

impl Writer {
    /// Adds a flat array.
    pub fn put<T: Element>(&mut self, name: &str, values: &[T]) {
        let bytes = bytemuck::cast_slice(values).to_vec();
        self.arrays.push((name.into(), T::DTYPE, values.len(), bytes));
    }

    /// The file's bytes. `fields` holds whatever is not an array.
    pub fn finish(mut self, kind: &str, fields: &impl Serialize) -> Result<Vec<u8>> {
        let unwritable =
            |cause: &dyn std::fmt::Display| invalid!("cannot save the {kind}: {cause}");
        self.put(CHECKSUM_NAME, &[0u8; 4]);
        let header = serde_json::to_value(fields)
            .map(|fields| Header { kind: kind.into(), version: VERSION, fields })
            .and_then(|header| serde_json::to_string(&header))
            .map_err(|error| unwritable(&error))?;
        let metadata = HashMap::from([(METADATA_KEY.to_owned(), header)]);
        let mut bytes = (self.arrays.iter())
            .map(|(name, dtype, len, bytes)| {
                Ok((name, TensorView::new(*dtype, vec![*len], bytes)?))
            })
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, Some(metadata)))
            .map_err(|error| unwritable(&error))?;
        let end = bytes.len() - 4;
        let checksum = crc32fast::hash(&bytes[..end]);
        bytes[end..].copy_from_slice(&checksum.to_le_bytes());
        Ok(bytes)
    }
}

/// A file whose checksum and version have been checked. Its contents are still untrusted.
pub struct Reader<'a> {
    header: Header,
    arrays: SafeTensors<'a>,
}

fn check_signature(bytes: &[u8]) -> Result<()> {
    let signed = bytes.get(8..).is_some_and(|rest| rest.starts_with(SIGNATURE));
    ensure!(signed, "this is not a model file saved by hmmrs");
    Ok(())
}

impl<'a> Reader<'a> {
    /// Checks `bytes` and parses their header.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        check_signature(bytes)?;
        let (body, checksum) = bytes.split_at(bytes.len() - 4);
        if crc32fast::hash(body).to_le_bytes() != checksum {
            return Err(damaged("its checksum does not match, so it was cut short or altered"));
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let header: Header =
            serde_json::from_str(header.map_or("", |text| text)).map_err(damaged)?;
        ensure!(
            header.version <= VERSION,
            "the model file has format version {}, and this hmmrs reads up to {VERSION}: upgrade hmmrs",
            header.version
        );
        Ok(Self { header, arrays: SafeTensors::deserialize(bytes).map_err(damaged)? })
    }

    /// What kind of object the file holds.
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// The object's small fields, if the file holds this `kind` of object.
    pub fn fields<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        ensure!(
            self.kind() == kind,
            "the file holds a model of kind {:?}, not {kind:?}",
            self.kind()
        );
        T::deserialize(&self.header.fields).map_err(damaged)
    }

    /// The raw bytes of an array of `T`, without a copy and with no promise of alignment.
    pub fn bytes<T: Element>(&self, name: &str) -> Result<&'a [u8]> {
        let array = self.arrays.tensor(name).map_err(damaged)?;
        if array.dtype() != T::DTYPE {
            return Err(damaged(format!("{name} holds {}, not {}", array.dtype(), T::DTYPE)));
        }
        Ok(array.data())
    }

    /// A copy of an array.
    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(self.bytes::<T>(name)?))
    }
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}

/// Reads a model file. Any other file is refused from its first bytes, however large it is.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut file = std::fs::File::open(path).map_err(at(path))?;
    let mut bytes = Vec::new();
    (&mut file).take(8 + SIGNATURE.len() as u64).read_to_end(&mut bytes).map_err(at(path))?;
    check_signature(&bytes)?;
    file.read_to_end(&mut bytes).map_err(at(path))?;
    Ok(bytes)
}

/// Replaces the file at `path` in one step: after any failure, the old file is still whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    // Write through a symbolic link, and keep the old file's permissions, as a plain write would.
    let target = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let replace = || {
        let old = std::fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return std::fs::write(&target, bytes);
        }
        let folder = target.parent().unwrap_or(Path::new(""));
        let mut draft = tempfile::Builder::new()
            .prefix(".hmmrs-")
            .make_in(folder, |path| std::fs::File::create_new(path))?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file_mut().write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(at(path))
}
