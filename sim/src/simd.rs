//! The host's vector instructions, chosen at run time so that one binary suits every x86-64.

/// Whether the host has every feature that the vectorized handlers are compiled for.
pub fn available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}
