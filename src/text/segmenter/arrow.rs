//! Cutting a column of Arrow strings.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeListArray, LargeStringArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

use super::batch::Job;
use super::{Mode, Segmenter};
use crate::error::{ensure, invalid};
use crate::{Result, memory, parallel};

const ROWS_PER_CHECK: usize = 2048;

/// Appends each row of a column of strings.
fn push_rows<'a>(column: &'a dyn Array, rows: &mut Vec<Option<&'a str>>) -> Result<()> {
    match column.data_type() {
        DataType::Utf8 => rows.extend(column.as_string::<i32>()),
        DataType::LargeUtf8 => rows.extend(column.as_string::<i64>()),
        DataType::Utf8View => rows.extend(column.as_string_view()),
        DataType::Null => rows.extend((0..column.len()).map(|_| None)),
        DataType::Dictionary(..) => {
            let (column, mut values) = (column.as_any_dictionary(), Vec::new());
            push_rows(column.values(), &mut values)?;
            let keys =
                if values.is_empty() { vec![0; column.len()] } else { column.normalized_keys() };
            let value = |(row, key): (usize, usize)| {
                values.get(key).copied()?.filter(|_| column.is_valid(row))
            };
            rows.extend(keys.into_iter().enumerate().map(value));
        }
        other => return Err(invalid!("the column must hold strings, not {other}")),
    }
    Ok(())
}

impl Segmenter {
    /// The tokens of each row of the chunks of a string column, as one array. Nulls stay null.
    pub fn cut_arrow(&self, chunks: &[ArrayRef], mode: Mode) -> Result<LargeListArray> {
        let mut rows = Vec::new();
        chunks.iter().try_for_each(|chunk| push_rows(chunk, &mut rows))?;
        let texts: Vec<&str> = rows.iter().map(|row| row.unwrap_or_default()).collect();
        // Arrow promises UTF-8, but Spark and unchecked casts do not keep the promise.
        parallel::map(
            (0usize..).step_by(ROWS_PER_CHECK).zip(texts.chunks(ROWS_PER_CHECK)),
            |(first, texts)| {
                for (row, text) in (first..).zip(texts) {
                    let is_valid = simdutf8::basic::from_utf8(text.as_bytes()).is_ok();
                    ensure!(is_valid, "row {row} of the column is not valid UTF-8");
                }
                Ok(())
            },
        )?;
        let jobs = self.map_jobs(&texts, mode, |job| Packed::new(&texts, job, mode))?;

        let mut row_ends = vec![0i64; rows.len() + 1];
        let (mut tokens, mut size) = (0, 0);
        for job in &jobs {
            for part in &job.parts {
                row_ends[part.text + 1] = (tokens + part.tokens.end) as i64;
            }
            (tokens, size) = (tokens + job.lengths.len(), size + job.size);
        }
        let mut bytes = memory::zeros::<u8>(&[size], "the tokens")?;
        let mut token_ends = memory::zeros::<i64>(&[tokens + 1], "the tokens")?;
        let (mut bytes_left, mut ends_left, mut base) = (&mut bytes[..], &mut token_ends[1..], 0);
        let shares = jobs.into_iter().map(|job| {
            let bytes = bytes_left.split_off_mut(..job.size).unwrap_or_default();
            let ends = ends_left.split_off_mut(..job.lengths.len()).unwrap_or_default();
            base += job.size;
            (base - job.size, job, bytes, ends)
        });
        parallel::map(shares, |(base, job, bytes, ends)| {
            job.unpack(&texts, base, bytes, ends);
            Ok(())
        })?;

        // SAFETY: the offsets rise from zero to the length of `bytes`, and each pair of them bounds
        // a slice of a `str` that was taken between characters.
        let words = unsafe {
            let ends = OffsetBuffer::new_unchecked(token_ends.into());
            LargeStringArray::new_unchecked(ends, Buffer::from_vec(bytes), None)
        };
        let nulls =
            rows.contains(&None).then(|| rows.iter().map(Option::is_some).collect::<NullBuffer>());
        let item = Arc::new(Field::new_list_field(DataType::LargeUtf8, true));
        Ok(LargeListArray::new(item, OffsetBuffer::new(row_ends.into()), Arc::new(words), nulls))
    }
}

/// A job's tokens, end to end.
struct Packed {
    parts: Vec<super::Part>,
    /// Each token's length, up to 255. Every job's are held at once, and fresh memory is slow.
    lengths: Vec<u8>,
    /// The lengths that reach that.
    long: Vec<usize>,
    size: usize,
    /// The tokens' bytes, where they are not simply the parts' own.
    bytes: Option<Vec<u8>>,
}

impl Packed {
    fn new(texts: &[&str], Job { parts, spans }: Job, mode: Mode) -> Self {
        let (mut size, mut long) = (0, Vec::new());
        let lengths = spans.iter().map(|[start, end]| {
            size += end - start;
            if end - start >= u8::MAX.into() {
                long.push(end - start);
            }
            u8::try_from(end - start).unwrap_or(u8::MAX)
        });
        let lengths = lengths.collect();
        let bytes = (!matches!(mode, Mode::Default | Mode::Known)).then(|| {
            let mut bytes = Vec::with_capacity(size);
            for part in &parts {
                for &[start, end] in &spans[part.tokens.clone()] {
                    bytes.extend_from_slice(&texts[part.text].as_bytes()[start..end]);
                }
            }
            bytes
        });
        Self { parts, lengths, long, size, bytes }
    }

    fn unpack(self, texts: &[&str], base: usize, mut bytes: &mut [u8], ends: &mut [i64]) {
        let (mut end, mut long) = (base, self.long.into_iter());
        for (slot, length) in ends.iter_mut().zip(self.lengths) {
            end +=
                if length < u8::MAX { length.into() } else { long.next().expect("it was listed") };
            *slot = end as i64;
        }
        if let Some(own) = self.bytes {
            return bytes.copy_from_slice(&own);
        }
        for part in self.parts {
            let text = texts[part.text][part.range].as_bytes();
            bytes.split_off_mut(..text.len()).unwrap_or_default().copy_from_slice(text);
        }
    }
}
