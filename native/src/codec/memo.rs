//! What a column's earlier batches taught, so that later ones skip the trials that failed.

/// The caller keeps one for each column. Any contents are safe: they change only speed and size.
#[derive(Default)]
pub struct Memo {
    /// Of trying any scheme, after numbers were best left as they are.
    pub packing: Pause,
    pub dictionary: Pause,
    /// The scheme for text, its remaining uses, the size it reached in 255ths, and any symbols.
    /// Until one is chosen, one byte counts the batches.
    pub text: Vec<u8>,
}

impl Memo {
    pub fn new() -> Self {
        Self::default()
    }
}

/// How many batches must pass before something is tried again.
#[derive(Clone, Copy, Default)]
pub struct Pause(pub u8);

impl Pause {
    /// For a sequence on which the trial could never pay.
    pub const LONGEST: Self = Self(u8::MAX);
    const BATCHES: u8 = 15;
    /// A shorter batch says too little of those that follow.
    const MIN_VALUES: usize = 256;

    /// Runs a trial on `count` values, unless one has failed lately.
    #[inline(always)]
    pub fn attempt<T>(&mut self, count: usize, trial: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.0 > 0 {
            self.0 -= 1;
            return None;
        }
        let outcome = trial();
        if outcome.is_none() && count >= Self::MIN_VALUES {
            self.0 = Self::BATCHES;
        }
        outcome
    }
}
