//! Random values that every living case shares. Most ops have the same inputs at their usual size, a quarter of a
//! gigabyte each, so whoever holds several cases makes and keeps those once.

use super::{Scalar, random};
use crate::runtime::lock;
use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

type Values = Weak<dyn Any + Send + Sync>;

/// [`random`]'s values.
pub(super) fn random_values<T: Scalar>(seed: u64, len: usize) -> Arc<Vec<T>> {
    static LIVING: Mutex<Vec<((u64, usize), Values)>> = Mutex::new(Vec::new());
    // One of rayon's threads takes up other jobs while it waits, and such a job might ask for the lock that it holds.
    if rayon::current_thread_index().is_some() {
        return Arc::new(random(seed, len));
    }
    let mut living = lock(&LIVING);
    living.retain(|(_, values)| values.strong_count() > 0);
    let known = living.iter().filter(|(key, _)| *key == (seed, len)).find_map(|(_, it)| it.upgrade()?.downcast().ok());
    known.unwrap_or_else(|| {
        let values = Arc::new(random(seed, len));
        living.push(((seed, len), Arc::<Vec<T>>::downgrade(&values)));
        values
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_shared_only_with_the_same_seed_length_and_type() {
        let first = random_values::<u32>(77, 5);
        assert!(Arc::ptr_eq(&first, &random_values(77, 5)));
        assert_eq!(*random_values::<u32>(78, 5), random::<u32>(78, 5));
        assert_eq!(*random_values::<u32>(77, 6), random::<u32>(77, 6));
        assert_eq!(*random_values::<f32>(77, 5), random::<f32>(77, 5));
    }
}
