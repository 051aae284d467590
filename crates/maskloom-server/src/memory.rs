//! Hands freed memory back to the system.

/// glibc keeps what a burst of requests freed unless it is asked. Other allocators need no asking.
#[allow(unsafe_code)]
pub(crate) fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, is thread-safe, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
