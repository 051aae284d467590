//! Turns C's pointers into Rust's references.
//!
//! What can be checked is: null, alignment, a length that no allocation has, and UTF-8. That a
//! pointer really leads to so many live elements is the caller's promise, made in the header.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::slice;

use crate::error::Error;

pub(crate) fn given<T>(name: &str, pointer: Option<T>) -> Result<T, Error> {
    pointer.ok_or_else(|| Error::argument(name, "is NULL"))
}

/// Hands a new handle to the caller, once `out` is known to be there to take it.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<Box<T>>>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<(), Error> {
    given("out", out)?.write(Box::new(make()?));
    Ok(())
}

fn check_list<T>(name: &str, first: *const T, count: usize) -> Result<(), Error> {
    if first.is_null() {
        Err(Error::argument(name, "is NULL"))
    } else if !first.is_aligned() {
        Err(Error::argument(name, "is misaligned"))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(Error::argument(name, "has a count larger than memory"))
    } else {
        Ok(())
    }
}

/// # Safety
/// Unless it is null, `first` leads to `count` elements that stay unchanged during the call.
pub(crate) unsafe fn list<'a, T>(
    name: &str,
    first: *const T,
    count: usize,
) -> Result<&'a [T], Error> {
    if count == 0 {
        return Ok(&[]);
    }
    check_list(name, first, count)?;
    // SAFETY: checked above, and promised by the caller.
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

/// # Safety
/// Unless it is null, `first` leads to `count` elements that nothing else uses during the call.
pub(crate) unsafe fn list_mut<'a, T>(
    name: &str,
    first: *mut T,
    count: usize,
) -> Result<&'a mut [T], Error> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_list(name, first, count)?;
    // SAFETY: checked above, and promised by the caller.
    Ok(unsafe { slice::from_raw_parts_mut(first, count) })
}

/// # Safety
/// Each of `handles` is null or leads to a live `T` that nothing else uses during the call.
pub(crate) unsafe fn distinct<'a, T>(
    name: &str,
    handles: &[*mut T],
) -> Result<Vec<&'a mut T>, Error> {
    let mut sorted = handles.to_vec();
    sorted.sort_unstable();
    if sorted.windows(2).any(|pair| pair[0] == pair[1] && !pair[0].is_null()) {
        return Err(Error::argument(name, "holds one handle twice; give each row its own clone"));
    }
    // SAFETY: no two are the same, and the caller promises the rest.
    let borrow = |handle: &*mut T| unsafe { handle.as_mut() };
    let handles: Option<_> = handles.iter().map(borrow).collect();
    handles.ok_or_else(|| Error::argument(name, "holds a NULL"))
}

/// # Safety
/// Unless it is null, `text` leads to a zero-terminated string that stays unchanged during the call.
pub(crate) unsafe fn text<'a>(name: &str, text: *const c_char) -> Result<&'a str, Error> {
    check_list(name, text, 1)?;
    // SAFETY: not null, and promised by the caller.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| Error::argument(name, "is not UTF-8"))
}

/// Text for C. A schema's keys may hold a zero byte, which would cut the string short.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\u0000")).unwrap_or_default()
}
