//! The stack of a kernel that recurses or calls through a pointer, as formatting does.
//!
//! The driver works out any other kernel's stack by itself. To these it gives 1 KiB, which is too little to print a float.

use super::context::Context;
use super::{Device, lock};
use crate::error::require;
use crate::{DriverError, Result};
use cust::context::{CurrentContext, ResourceLimit};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// What the back end writes in a module with such a kernel.
const UNBOUNDED: &str = "\n// The stack has no bound.\n";
const DEFAULT_BYTES: usize = 16 * 1024;
const MAX_BYTES: usize = 512 * 1024;

#[derive(Debug, Default)]
pub(super) struct StackLimit {
    /// What the program set, or what the first such module brought.
    bytes: Mutex<Option<usize>>,
    is_needed: AtomicBool,
    captures: AtomicUsize,
}

/// Changing the limit waits for the device, which would spoil a capture. So it is put off while one of these lives.
pub(super) struct Postponement<'a>(&'a Context);

impl Drop for Postponement<'_> {
    fn drop(&mut self) {
        self.0.stack.captures.fetch_sub(1, SeqCst);
        self.0.stack.provide(self.0);
    }
}

impl StackLimit {
    /// Raises the limit if this module needs that, unless one has been set.
    pub(super) fn provide_for(&self, context: &Context, ptx: &str) {
        self.is_needed.fetch_or(ptx.contains(UNBOUNDED), SeqCst);
        self.provide(context);
    }

    pub(super) fn postpone(context: &Context) -> Postponement<'_> {
        context.stack.captures.fetch_add(1, SeqCst);
        Postponement(context)
    }

    fn provide(&self, context: &Context) {
        if !self.is_needed.load(SeqCst) || self.captures.load(SeqCst) > 0 || lock(&self.bytes).is_some() {
            return;
        }
        // A device with no room for more may still run the kernel, and an overflow says what the limit is.
        let present = context.call(|| CurrentContext::get_resource_limit(ResourceLimit::StackSize)).ok();
        if present >= Some(DEFAULT_BYTES) || self.set(context, DEFAULT_BYTES).is_err() {
            *lock(&self.bytes) = present;
        }
    }

    fn set(&self, context: &Context, bytes: usize) -> Result<()> {
        context.call(|| CurrentContext::set_resource_limit(ResourceLimit::StackSize, bytes))?;
        *lock(&self.bytes) = Some(bytes);
        Ok(())
    }

    /// A GPU reports an overflow as it does any other bad address.
    pub(super) fn suspicion(&self, fault: &DriverError) -> Option<String> {
        let bytes = lock(&self.bytes).filter(|_| matches!(fault.code, 700 | 714))?;
        Some(format!(
            "this may be a stack overflow: a kernel that recurses or calls through a pointer has {bytes} bytes of \
             stack; raise the limit with `Device::set_stack_limit`"
        ))
    }
}

impl Device {
    /// Gives each thread of a kernel that recurses or calls through a pointer this much stack, in place of 16 KiB.
    ///
    /// It waits for the device, which then sets that much memory aside for every thread that it can hold at once.
    pub fn set_stack_limit(&self, bytes: usize) -> Result<()> {
        require!(bytes <= MAX_BYTES, "a thread's stack has at most {MAX_BYTES} bytes, not {bytes}");
        let context = self.context();
        require!(context.stack.captures.load(SeqCst) == 0, "cannot change the stack's limit during a capture");
        context.stack.set(context, bytes)
    }
}
