//! A hash table that numbers keys which are kept elsewhere. It is our own so that look-ups can be
//! prefetched, which the tables of libraries do not allow.

/// So many look-ups are prefetched together, so that their cache misses overlap.
pub const PREFETCHED: usize = 256;
pub const UNSEEN: u32 = u32::MAX;
const VACANT: Slot = Slot { hash: 0, number: UNSEEN };

/// Probed in order, and never over half full.
pub struct Slots {
    slots: Vec<Slot>,
    count: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    number: u32,
}

impl Default for Slots {
    fn default() -> Self {
        Self { slots: vec![VACANT; 64], count: 0 }
    }
}

impl Slots {
    pub fn len(&self) -> usize {
        self.count as usize
    }

    pub fn bytes(&self) -> usize {
        self.slots.len() * size_of::<Slot>()
    }

    /// The number that a look-up would try first, or some other one. It takes no branch.
    #[inline(always)]
    pub fn guess(&self, hash: u32) -> usize {
        let slot = self.slots[hash as usize & (self.slots.len() - 1)];
        slot.number.min(self.count.saturating_sub(1)) as usize
    }

    /// The place of a key and its number, or else the place that it would take and `UNSEEN`.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_key: impl Fn(usize) -> bool) -> (usize, u32) {
        let mask = self.slots.len() - 1;
        let mut place = hash as usize & mask;
        loop {
            let slot = self.slots[place];
            if slot.number == UNSEEN || slot.hash == hash && is_key(slot.number as usize) {
                return (place, slot.number);
            }
            place = (place + 1) & mask;
        }
    }

    /// A key's number, and whether it is new. If so, the caller must keep the key.
    #[inline(always)]
    pub fn number(&mut self, hash: u32, is_key: impl Fn(usize) -> bool) -> (u32, bool) {
        let (place, number) = self.find(hash, is_key);
        if number != UNSEEN {
            return (number, false);
        }
        self.slots[place] = Slot { hash, number: self.count };
        self.count += 1;
        if self.len() * 2 >= self.slots.len() {
            self.grow();
        }
        (self.count - 1, true)
    }

    fn grow(&mut self) {
        let mut slots = vec![VACANT; self.slots.len() * 2];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| slot.number != UNSEEN) {
            let mut place = slot.hash as usize & mask;
            while slots[place].number != UNSEEN {
                place = (place + 1) & mask;
            }
            slots[place] = *slot;
        }
        self.slots = slots;
    }
}
