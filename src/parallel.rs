//! A private thread pool that survives `fork`.
//!
//! Callers cut their work into jobs by the data alone and get the results back in order, so the
//! number of threads never changes a bit of any answer.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use crate::error::{ensure, invalid};
use crate::{Error, Result, interrupt};

/// The most threads that [`set_threads`] accepts.
pub const MAX_THREADS: usize = 1024;

/// How long a thread waits before it sleeps. Waking takes tens of microseconds, as do many calls.
const PATIENCE: Duration = Duration::from_micros(100);

/// Zero until first read or set.
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static INSIDE_JOB: Cell<bool> = const { Cell::new(false) };
}

/// How many threads a large call uses: every core, unless [`set_threads`] said otherwise.
pub fn threads() -> usize {
    if THREADS.load(Ordering::Relaxed) == 0 {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        THREADS.store(cores, Ordering::Relaxed);
    }
    THREADS.load(Ordering::Relaxed)
}

/// Sets how many threads a large call uses, the calling thread included.
pub fn set_threads(count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_THREADS).contains(&count),
        "the number of threads must be from 1 to {MAX_THREADS}, not {count}"
    );
    THREADS.store(count, Ordering::Relaxed);
    Ok(())
}

/// How many threads a [`map`] started here would use: one inside another's job.
pub fn available() -> usize {
    if INSIDE_JOB.get() { 1 } else { threads() }
}

struct Pool {
    process: u32,
    workers: rayon::ThreadPool,
}

/// A pool with at least `workers` threads. It takes no lock, since a fork would leave one held, and
/// it leaks the pool that it replaces, whose threads may be busy or, after a fork, gone.
fn pool(workers: usize) -> Result<&'static rayon::ThreadPool> {
    static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
    let process = std::process::id();
    // SAFETY: the pointer is null or comes from `Box::leak` below, and is never freed.
    if let Some(pool) = unsafe { POOL.load(Ordering::Acquire).as_ref() }
        && pool.process == process
        && pool.workers.current_num_threads() >= workers
    {
        return Ok(&pool.workers);
    }
    let workers = rayon::ThreadPoolBuilder::new()
        .num_threads(workers)
        .thread_name(|index| format!("hmmrs-{index}"))
        .build()
        .map_err(|error| invalid!("cannot start {workers} threads: {error}"))?;
    let pool: &'static Pool = Box::leak(Box::new(Pool { process, workers }));
    POOL.store(std::ptr::from_ref(pool).cast_mut(), Ordering::Release);
    Ok(&pool.workers)
}

/// Runs `run` on every job, on this thread and the pool's, and returns the results in order.
///
/// The error of the earliest failing job wins. A single job, and a call from inside a job, run on
/// the calling thread alone.
#[inline]
pub fn map<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    run: impl Fn(J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut jobs = jobs.into_iter();
    let Some(first) = jobs.next() else { return Ok(Vec::new()) };
    let checked = |job| interrupt::check().and_then(|()| run(job));
    let Some(second) = jobs.next() else { return Ok(vec![checked(first)?]) };
    share_out([first, second].into_iter().chain(jobs), checked)
}

fn share_out<J: Send, R: Send>(
    jobs: impl Iterator<Item = J>,
    run: impl Fn(J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if available() == 1 {
        return jobs.map(run).collect();
    }
    let jobs: Vec<J> = jobs.collect();
    let lanes = available().min(jobs.len());
    let mut results: Vec<Option<Result<R>>> = jobs.iter().map(|_| None).collect();
    let queue = Mutex::new(jobs.into_iter().zip(&mut results));
    let failed = AtomicBool::new(false);
    broadcast(lanes, &|| {
        while !failed.load(Ordering::Relaxed) {
            let next = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let Some((job, slot)) = next else { break };
            let result = run(job);
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            *slot = Some(result);
        }
    })?;
    drop(queue);
    results.into_iter().map(|result| result.unwrap_or(Err(Error::Cancelled))).collect()
}

/// Cuts `values` into consecutive parts of the given sizes, for jobs to fill.
pub fn split<T>(
    mut values: &mut [T],
    sizes: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    sizes.into_iter().map(move |size| values.split_off_mut(..size).expect("the sizes fit"))
}

/// Runs `work` once on each of `lanes` threads, this one included.
fn broadcast(lanes: usize, work: &(dyn Fn() + Sync)) -> Result<()> {
    struct Leave(bool);
    impl Drop for Leave {
        fn drop(&mut self) {
            INSIDE_JOB.set(self.0);
        }
    }
    let as_job = || {
        let _leave = Leave(INSIDE_JOB.replace(true));
        work();
    };
    let watch = interrupt::Handle::current();
    let (alive, all_done) = mpsc::channel::<()>();
    pool(threads().max(lanes) - 1)?.in_place_scope(|scope| {
        for _ in 1..lanes {
            let (watch, alive) = (watch.clone(), alive.clone());
            scope.spawn(move |_| {
                watch.follow(as_job);
                drop(alive);
                rayon::spawn(stay_awake);
            });
        }
        drop(alive);
        as_job();
        let since = Instant::now();
        while all_done.try_recv() == Err(mpsc::TryRecvError::Empty) && since.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        // Only this thread can notice Ctrl-C, so it keeps polling while the others finish.
        let waiting = Err(mpsc::RecvTimeoutError::Timeout);
        while all_done.recv_timeout(interrupt::POLL_INTERVAL) == waiting {
            interrupt::check()?;
        }
        Ok(())
    })
}

/// Keeps a worker looking for jobs for a moment, since calls come in runs.
fn stay_awake() {
    thread_local!(static AWAKE_SINCE: Cell<Option<Instant>> = const { Cell::new(None) });
    // Found by a worker that is looking already, this only restarts its clock.
    if AWAKE_SINCE.replace(Some(Instant::now())).is_none() {
        while AWAKE_SINCE.get().is_some_and(|since| since.elapsed() < PATIENCE) {
            rayon::yield_now();
            std::thread::yield_now();
        }
        AWAKE_SINCE.set(None);
    }
}
