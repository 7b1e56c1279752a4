use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A quantity in use, with a ceiling.
pub struct Gauge {
    used: AtomicUsize,
    limit: usize,
}

impl Gauge {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), limit })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }
}

/// A share of a [`Gauge`], given back when dropped.
pub struct Charge {
    gauge: Arc<Gauge>,
    amount: usize,
}

impl Charge {
    pub fn none(gauge: &Arc<Gauge>) -> Self {
        Self { gauge: Arc::clone(gauge), amount: 0 }
    }

    pub fn new(gauge: &Arc<Gauge>, amount: usize) -> Option<Self> {
        let mut charge = Self::none(gauge);
        charge.set(amount).then_some(charge)
    }

    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Changes the share, unless that would pass the gauge's limit.
    pub fn set(&mut self, amount: usize) -> bool {
        let Gauge { used, limit } = &*self.gauge;
        let change =
            |used: usize| (used - self.amount).checked_add(amount).filter(|sum| sum <= limit);
        let changed = used.fetch_update(Relaxed, Relaxed, change).is_ok();
        if changed {
            self.amount = amount;
        }
        changed
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.gauge.used.fetch_sub(self.amount, Relaxed);
    }
}
