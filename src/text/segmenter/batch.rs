//! Many texts, or one long one, on all threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::engine::Scratch;
use super::source::Text;
use super::{Mode, Segmenter, Span};
use crate::{Result, interrupt, parallel};

/// About how many bytes or code points one job cuts.
const JOB: usize = 16 * 1024;
/// What a text costs apart from its length, in the same units.
const TEXT_OVERHEAD: usize = 4;

/// All or part of one text.
#[derive(Clone, Debug)]
pub struct Part {
    /// Which text.
    pub text: usize,
    /// The offsets that this part covers.
    pub range: Range<usize>,
    /// Which of its job's spans are its tokens.
    pub tokens: Range<usize>,
}

/// The tokens of consecutive parts. Every text has at least one part, even if it is empty.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The parts, in order.
    pub parts: Vec<Part>,
    /// Offsets into each part's whole text.
    pub spans: Vec<Span>,
}

impl Segmenter {
    /// Cuts texts on all threads. `finish` runs on those threads too, and its results come in order.
    pub fn map_jobs<T: Text + ?Sized, R: Send>(
        &self,
        texts: &[&T],
        mode: Mode,
        finish: impl Fn(Job) -> R + Sync,
    ) -> Result<Vec<R>> {
        parallel::map(self.plan(texts), |parts| Ok(finish(self.run_job(texts, parts, mode))))
    }

    /// Cuts texts on all threads. Between its own jobs, the calling thread gives `consume` those
    /// that are ready, in order, while the others go on cutting.
    pub fn stream_jobs<T: Text + ?Sized>(
        &self,
        texts: &[&T],
        mode: Mode,
        consume: impl FnMut(Vec<Job>) -> Result<()> + Send,
    ) -> Result<()> {
        fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
            mutex.lock().unwrap_or_else(PoisonError::into_inner)
        }
        let (finished, consumer) = (Mutex::new(BTreeMap::new()), Mutex::new((0, consume)));
        let drain = || {
            let (next, consume) = &mut *lock(&consumer);
            // Only this thread can consume, so it takes no job while there is any to catch up on.
            loop {
                let ready: Vec<Job> =
                    (*next..).map_while(|index| lock(&finished).remove(&index)).collect();
                if ready.is_empty() {
                    return Ok(());
                }
                *next += ready.len();
                consume(ready)?;
                interrupt::check()?;
            }
        };
        let caller = std::thread::current().id();
        parallel::map(self.plan(texts).into_iter().enumerate(), |(index, parts)| {
            let job = self.run_job(texts, parts, mode);
            lock(&finished).insert(index, job);
            if std::thread::current().id() == caller { drain() } else { Ok(()) }
        })?;
        drain()
    }

    /// Shares texts out into jobs of about equal size. A long part has a job to itself.
    fn plan<T: Text + ?Sized>(&self, texts: &[&T]) -> Vec<Vec<Part>> {
        let breaks = self.breaks();
        let (mut jobs, mut parts, mut size) = (Vec::new(), Vec::new(), 0);
        for (index, &text) in texts.iter().enumerate() {
            let mut start = 0;
            loop {
                let end = breaks.next(text, start, JOB, text.end());
                if end - start >= JOB && !parts.is_empty() {
                    jobs.push(std::mem::take(&mut parts));
                }
                parts.push(Part { text: index, range: start..end, tokens: 0..0 });
                size += end - start + TEXT_OVERHEAD;
                if size >= JOB {
                    jobs.push(std::mem::take(&mut parts));
                    size = 0;
                }
                start = end;
                if end == text.end() {
                    break;
                }
            }
        }
        jobs.extend((!parts.is_empty()).then_some(parts));
        jobs
    }

    fn run_job<T: Text + ?Sized>(&self, texts: &[&T], mut parts: Vec<Part>, mode: Mode) -> Job {
        let [part] = &mut parts[..] else { return self.run_as_lines(texts, parts, mode) };
        let (text, mut spans) = (texts[part.text], Vec::with_capacity(part.range.len().min(JOB)));
        Scratch::with(|scratch, _| {
            self.push_spans(text, part.range.clone(), mode, scratch, &mut spans)
        });
        part.tokens = 0..spans.len();
        Job { parts, spans }
    }

    /// Cuts the parts as the lines of one text, so that short ones share the fixed costs.
    fn run_as_lines<T: Text + ?Sized>(
        &self,
        texts: &[&T],
        mut parts: Vec<Part>,
        mode: Mode,
    ) -> Job {
        let joined = T::join_lines(parts.iter().map(|part| (texts[part.text], part.range.clone())));
        Scratch::with(|scratch, found| {
            self.push_spans(&*joined, 0..joined.end(), mode, scratch, found);
            // Only a run of white space crosses a line feed, so only a line's first and last tokens can.
            let (mut spans, mut next) = (Vec::with_capacity(found.len() + parts.len()), 0);
            let mut line_start = 0;
            for part in &mut parts {
                let (first, line_end) = (spans.len(), line_start + part.range.len());
                if line_start < line_end {
                    next += found[next..].iter().take_while(|span| span[1] <= line_start).count();
                    let own = found[next..].iter().take_while(|span| span[0] < line_end).count();
                    let shift = part.range.start.wrapping_sub(line_start);
                    let moved =
                        |&[start, end]: &Span| [start.wrapping_add(shift), end.wrapping_add(shift)];
                    spans.extend(found[next..next + own].iter().map(moved));
                    spans[first][0] = found[next][0].max(line_start).wrapping_add(shift);
                    next += own - 1;
                    spans[first + own - 1][1] = found[next][1].min(line_end).wrapping_add(shift);
                }
                (part.tokens, line_start) = (first..spans.len(), line_end + 1);
            }
            Job { parts, spans }
        })
    }

    /// The tokens of each text, cut on all threads.
    pub fn cut_batch<'a>(&self, texts: &[&'a str], mode: Mode) -> Result<Vec<Vec<&'a str>>> {
        let jobs = self.map_jobs(texts, mode, |Job { parts, spans }| {
            let tokens = |part: Part| {
                let (text, spans) = (texts[part.text], spans[part.tokens].iter());
                (part.text, spans.map(|&[start, end]| &text[start..end]).collect())
            };
            parts.into_iter().map(tokens).collect::<Vec<(usize, Vec<&str>)>>()
        })?;
        let mut all: Vec<Vec<&str>> = Vec::with_capacity(texts.len());
        for (text, tokens) in jobs.into_iter().flatten() {
            match all.get_mut(text) {
                Some(earlier) => earlier.extend(tokens),
                None => all.push(tokens),
            }
        }
        Ok(all)
    }
}
