//! Reads a tensor's layout through DLPack's C exchange table, which torch offers in place of the
//! buffer protocol. One C call does what would take five attribute calls from Python.
//!
//! The structs mirror `dlpack.h`, major version 1.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{Fault, Kind, Layout};

/// `DLPackExchangeAPI`, as far as the entry that we call.
#[repr(C)]
struct Table {
    _major: u32,
    _minor: u32,
    _older_table: *const c_void,
    _owning_entries: [*const c_void; 3],
    describe: Option<unsafe extern "C" fn(*mut pyo3::ffi::PyObject, *mut Tensor) -> c_int>,
}

/// `DLTensor`, with its device and data type written out.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device_type: i32,
    _device_id: i32,
    dimensions: i32,
    type_code: u8,
    type_bits: u8,
    type_lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

const CPU: i32 = 1;
const CUDA_PINNED: i32 = 3;
const ROCM_PINNED: i32 = 11;

const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const BFLOAT: u8 = 4;

/// The tensor's layout, or `None` if its type has no table that we can read.
pub(super) fn layout(object: &Bound<'_, PyAny>) -> Result<Option<Layout>, Fault> {
    let Some(describe) = table(object).and_then(|table| table.describe) else { return Ok(None) };
    let mut tensor = MaybeUninit::uninit();
    // SAFETY: the table came from this object's type, and this thread is attached.
    if unsafe { describe(object.as_ptr(), tensor.as_mut_ptr()) } != 0 {
        return Err(Fault::NotAnArray(PyErr::fetch(object.py())));
    }
    // SAFETY: a zero status means that every field was written.
    let tensor = unsafe { tensor.assume_init() };
    if ![CPU, CUDA_PINNED, ROCM_PINNED].contains(&tensor.device_type) {
        return Err(Fault::Device);
    }
    let kind = match (tensor.type_code, tensor.type_bits, tensor.type_lanes) {
        (INT | UINT, 32, 1) => Kind::Word,
        (FLOAT, 32, 1) => Kind::F32,
        (FLOAT, 16, 1) => Kind::F16,
        (BFLOAT, 16, 1) => Kind::Bf16,
        _ => Kind::Other,
    };
    // SAFETY: both lists have an entry for each dimension in every version that has the table,
    // and no Python code has run since they were lent.
    let axis = |axis| unsafe {
        let (length, stride) = (*tensor.shape.add(axis), *tensor.strides.add(axis));
        (length as usize, (stride as isize).saturating_mul(kind.bytes() as isize))
    };
    let start = tensor.data.wrapping_add(tensor.byte_offset as usize);
    Layout::new(start, kind, tensor.dimensions as usize, axis).map(Some)
}

fn table(object: &Bound<'_, PyAny>) -> Option<&'static Table> {
    let capsule = object.get_type().getattr(intern!(object.py(), "__dlpack_c_exchange_api__"));
    let capsule = capsule.ok()?.cast_into::<PyCapsule>().ok()?;
    let table = capsule.pointer_checked(Some(c"dlpack_exchange_api")).ok()?.cast::<Table>();
    // SAFETY: a capsule of this name holds a table, which starts with its major version.
    if unsafe { table.cast::<u32>().read() } != 1 {
        return None;
    }
    // SAFETY: version 1 has these fields, and a table lasts as long as the process.
    Some(unsafe { table.as_ref() })
}
