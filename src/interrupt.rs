//! Cancelling long calls.
//!
//! A caller wraps its work in [`watch`]; long loops call [`check`]. The watch follows the work
//! onto the pool's threads, but its poll runs only on the calling thread, which is where Python
//! delivers signals.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result};

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

struct Watch {
    stopped: Arc<AtomicBool>,
    poll: Option<(Box<dyn FnMut() -> bool>, Instant)>,
}

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Runs `work`, calling `should_stop` on this thread about twenty times a second. Once it returns
/// true, the work ends with [`Error::Cancelled`].
pub fn watch<T>(should_stop: impl FnMut() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    let poll = Some((Box::new(should_stop) as _, Instant::now()));
    under(Some(Watch { stopped: Arc::default(), poll }), work)
}

/// Fails with [`Error::Cancelled`] if the surrounding [`watch`] asked to stop. Costs a clock read.
#[inline]
pub fn check() -> Result<()> {
    if WATCH.with_borrow(Option::is_some) { poll() } else { Ok(()) }
}

fn poll() -> Result<()> {
    // The poll may run foreign code that calls back into this crate, so no borrow is held over it.
    let Some(mut watch) = WATCH.take() else {
        return Ok(());
    };
    if let Some((should_stop, last)) = &mut watch.poll
        && !watch.stopped.load(Relaxed)
        && last.elapsed() >= POLL_INTERVAL
    {
        watch.stopped.store(should_stop(), Relaxed);
        *last = Instant::now();
    }
    let stopped = watch.stopped.load(Relaxed);
    WATCH.set(Some(watch));
    if stopped { Err(Error::Cancelled) } else { Ok(()) }
}

/// The current thread's watch, in a form that another thread can follow.
#[derive(Clone)]
pub(crate) struct Handle(Option<Arc<AtomicBool>>);

impl Handle {
    pub(crate) fn current() -> Self {
        Self(WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.stopped.clone())))
    }

    pub(crate) fn follow<T>(self, work: impl FnOnce() -> T) -> T {
        under(self.0.map(|stopped| Watch { stopped, poll: None }), work)
    }
}

fn under<T>(watch: Option<Watch>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let _restore = Restore(WATCH.replace(watch));
    work()
}
