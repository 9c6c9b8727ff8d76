//! The host's vector instructions, chosen at run time so that one binary suits every x86-64.

/// Whether the host has every feature that the vectorized handlers are compiled for.
pub fn available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

/// Runs `work`, compiled for those features if the host has them. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn with_best_features<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2,fma,f16c")]
    fn with_features<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    // SAFETY: the host has the features.
    if available() { unsafe { with_features(work) } } else { work() }
}
