//! Cutting a stream of text line by line, as the command line does.

use super::batch::Job;
use super::source::Text;
use super::{Mode, Segmenter};
use crate::Result;
use crate::text::rules::unicode::{Kind, kind};

/// An unfinished line of more bytes than this is written out as far as it can be.
const LONG_LINE: usize = 1 << 20;

/// How a line's words are written.
#[derive(Clone, Debug)]
pub enum Format {
    /// With this between them. White space is left out.
    Delimited(String),
    /// As a JSON array that joins back to the line, without its line ending.
    Json,
}

/// Takes text in chunks of any size and gives a newline-ended line of words for each line.
pub struct LineCutter {
    segmenter: Segmenter,
    mode: Mode,
    format: Format,
    /// The unwritten part of the current line, and how much of it is known to have no break.
    pending: String,
    searched: usize,
    /// Whether the current line has been partly written, and whether that part had a word.
    is_open: bool,
    has_words: bool,
}

/// A job's output, and where in it each part ends.
type Written = (Vec<u8>, Vec<(usize, usize)>);

impl LineCutter {
    /// A cutter at the start of a stream.
    pub fn new(segmenter: Segmenter, mode: Mode, format: Format) -> Self {
        Self {
            segmenter,
            mode,
            format,
            pending: String::new(),
            searched: 0,
            is_open: false,
            has_words: false,
        }
    }

    /// Appends to `output` the lines that `chunk` completes.
    pub fn feed(&mut self, mut chunk: &str, output: &mut Vec<u8>) -> Result<()> {
        if let Some((complete, rest)) = chunk.rsplit_once('\n') {
            let mut lines = complete.split('\n');
            let first = std::mem::take(&mut self.pending) + lines.next().unwrap_or_default();
            let lines = std::iter::once(&first[..]).chain(lines);
            let lines: Vec<&str> =
                lines.map(|line| line.strip_suffix('\r').unwrap_or(line)).collect();
            self.write(&lines, true, output)?;
            (chunk, self.searched) = (rest, 0);
        }
        self.pending.push_str(chunk);
        if self.pending.len() > LONG_LINE {
            let pending = std::mem::take(&mut self.pending);
            let (breaks, end) = (self.segmenter.breaks(), pending[..].end());
            let from = self.searched.max(end - LONG_LINE / 2);
            self.pending = match breaks.next(&pending[..], from, 0, end) {
                at if at < end => {
                    self.write(&[&pending[..at]], false, output)?;
                    self.searched = 0;
                    pending[at..].into()
                }
                _ => {
                    self.searched = end - 2 * char::MAX.len_utf8();
                    pending
                }
            };
        }
        Ok(())
    }

    /// Appends the last line, if the stream did not end with a newline. A new stream may follow.
    pub fn finish(&mut self, output: &mut Vec<u8>) -> Result<()> {
        if self.pending.is_empty() && !self.is_open { Ok(()) } else { self.feed("\n", output) }
    }

    fn write(
        &mut self,
        lines: &[&str],
        last_is_complete: bool,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        let (open, between, close): (&[u8], &[u8], &[u8]) = match &self.format {
            Format::Delimited(delimiter) => (b"", delimiter.as_bytes(), b"\n"),
            Format::Json => (b"[", b",", b"]\n"),
        };
        let jobs = self
            .segmenter
            .map_jobs(lines, self.mode, |job| self.format.write(lines, job, between))?;
        output.reserve(jobs.iter().map(|(bytes, parts)| bytes.len() + 3 * parts.len()).sum());
        let mut line = 0;
        for (bytes, parts) in jobs {
            let mut start = 0;
            for (text, end) in parts {
                if std::mem::replace(&mut line, text) != text {
                    output.extend(close);
                    (self.is_open, self.has_words) = (false, false);
                }
                if !std::mem::replace(&mut self.is_open, true) {
                    output.extend(open);
                }
                if end > start {
                    let skip = if std::mem::replace(&mut self.has_words, true) {
                        0
                    } else {
                        between.len()
                    };
                    output.extend(&bytes[start + skip..end]);
                }
                start = end;
            }
        }
        if last_is_complete {
            output.extend(close);
            (self.is_open, self.has_words) = (false, false);
        }
        Ok(())
    }
}

impl Format {
    /// Writes every word with `between` before it.
    fn write(&self, lines: &[&str], Job { parts, spans }: Job, between: &[u8]) -> Written {
        let size: usize = parts.iter().map(|part| part.range.len()).sum();
        let mut bytes = Vec::with_capacity(size + spans.len() * (between.len() + 2) + SHORT);
        let ends = parts.into_iter().map(|part| {
            let line = lines[part.text];
            for &[start, end] in &spans[part.tokens] {
                let word = &line[start..end];
                if matches!(self, Self::Delimited(_)) && is_blank(word) {
                    continue;
                }
                match between {
                    &[byte] => bytes.push(byte),
                    _ => bytes.extend(between),
                }
                match self {
                    Self::Delimited(_) => {
                        push_short(&mut bytes, &line.as_bytes()[start..], word.len())
                    }
                    // Writing a string to memory cannot fail.
                    Self::Json => drop(serde_json::to_writer(&mut bytes, word)),
                }
            }
            (part.text, bytes.len())
        });
        let ends = ends.collect();
        (bytes, ends)
    }
}

const SHORT: usize = 16;

/// Appends the first `len` bytes of `source`. A copy of fixed size is much faster than a call.
#[inline]
fn push_short(bytes: &mut Vec<u8>, source: &[u8], len: usize) {
    match source.first_chunk::<SHORT>() {
        Some(chunk) if len <= SHORT => {
            bytes.extend_from_slice(chunk);
            bytes.truncate(bytes.len() - (SHORT - len));
        }
        _ => bytes.extend_from_slice(&source[..len]),
    }
}

/// Only a run of white space begins with it, and in UTF-8 none begins with a byte above 0xE3.
#[inline]
fn is_blank(word: &str) -> bool {
    word.as_bytes()[0] <= 0xE3 && word.starts_with(|first: char| kind(first.into()) == Kind::Space)
}
