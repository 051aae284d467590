//! Lends the memory of a caller's array or tensor to Rust, without a copy.
//!
//! Invariant: an [`Array`] is checked to be in CPU memory, aligned, and made of dense rows that do
//! not overlap, and it keeps the Python object alive. As with any native extension, the caller
//! must not resize or write the array from another thread during a call.
#![allow(unsafe_code)]

mod dlpack;

use std::ops::Range;
use std::slice;

use half::{bf16, f16};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

/// The element types that masks and logits come in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `int32` or `uint32`.
    Word,
    F32,
    F16,
    Bf16,
    Other,
}

impl Kind {
    fn bytes(self) -> usize {
        match self {
            Kind::Word | Kind::F32 => 4,
            Kind::F16 | Kind::Bf16 => 2,
            Kind::Other => 1,
        }
    }

    fn of(buffer: &PyUntypedBuffer) -> Kind {
        let foreign_order: &[u8] = if cfg!(target_endian = "little") { b">!" } else { b"<" };
        if buffer.format().to_bytes().first().is_some_and(|order| foreign_order.contains(order)) {
            return Kind::Other;
        }
        match ElementType::from_format(buffer.format()) {
            ElementType::SignedInteger { bytes: 4 } | ElementType::UnsignedInteger { bytes: 4 } => {
                Kind::Word
            }
            ElementType::Float { bytes: 4 } => Kind::F32,
            ElementType::Float { bytes: 2 } => Kind::F16,
            _ => Kind::Other,
        }
    }
}

/// A Rust type that an array's elements can be viewed as.
///
/// # Safety
/// The type has the size of `KIND`, needs no greater alignment, and every bit pattern is a value.
pub(crate) unsafe trait Element {
    const KIND: Kind;
}

macro_rules! elements {
    ($($type:ty => $kind:ident),*) => {$(
        // SAFETY: a plain number of the kind's size.
        unsafe impl Element for $type {
            const KIND: Kind = Kind::$kind;
        }
    )*};
}
elements!(u32 => Word, f32 => F32, f16 => F16, bf16 => Bf16);

/// Where an array's elements lie, as its owner reports it. A vector counts as one row.
struct Layout {
    start: *mut u8,
    kind: Kind,
    writable: bool,
    rows: usize,
    columns: usize,
    row_stride: isize,
    column_stride: isize,
}

impl Layout {
    /// `axis` gives each dimension's length and its stride in bytes.
    fn new(
        start: *mut u8,
        kind: Kind,
        dimensions: usize,
        axis: impl Fn(usize) -> (usize, isize),
    ) -> Result<Layout, Fault> {
        let ((rows, row_stride), (columns, column_stride)) = match dimensions {
            1 => ((1, 0), axis(0)),
            2 => (axis(0), axis(1)),
            _ => return Err(Fault::Dimensions(dimensions)),
        };
        Ok(Layout { start, kind, writable: true, rows, columns, row_stride, column_stride })
    }

    fn of(buffer: &PyUntypedBuffer) -> Result<Layout, Fault> {
        if buffer.suboffsets().is_some() {
            return Err(Fault::Strides);
        }
        let axis = |axis: usize| (buffer.shape()[axis], buffer.strides()[axis]);
        let layout =
            Layout::new(buffer.buf_ptr().cast(), Kind::of(buffer), buffer.dimensions(), axis)?;
        Ok(Layout { writable: !buffer.readonly(), ..layout })
    }

    fn row_bytes(&self) -> isize {
        (self.columns * self.kind.bytes()) as isize
    }

    fn check(&self, role: &Role) -> Result<(), Fault> {
        let element = self.kind.bytes() as isize;
        let aligned = self.start.addr().is_multiple_of(self.kind.bytes());
        let dense_rows = self.columns == 1 || self.column_stride == element;
        let spaced_rows = self.row_stride > self.row_bytes() && self.row_stride % element == 0;
        let ordered_rows =
            self.rows <= 1 || self.row_stride == self.row_bytes() || (role.gaps && spaced_rows);
        if !role.kinds.contains(&self.kind) {
            Err(Fault::Kind)
        } else if self.rows == 0 || self.columns == 0 || self.start.is_null() {
            Err(Fault::Empty)
        } else if !dense_rows || !ordered_rows || !aligned {
            Err(Fault::Strides)
        } else if role.written && !self.writable {
            Err(Fault::ReadOnly)
        } else {
            Ok(())
        }
    }
}

/// What an argument is for, and so which arrays will do.
pub(crate) struct Role {
    name: &'static str,
    kinds: &'static [Kind],
    kind_names: &'static str,
    written: bool,
    /// Whether rows may lie apart, as those of `logits[:, -1]` do.
    gaps: bool,
}

pub(crate) const MASKS_OUT: Role =
    Role { name: "masks", kinds: &[Kind::Word], kind_names: "int32", written: true, gaps: false };
pub(crate) const MASKS_IN: Role = Role { written: false, ..MASKS_OUT };
pub(crate) const LOGITS: Role = Role {
    name: "logits",
    kinds: &[Kind::F32, Kind::F16, Kind::Bf16],
    kind_names: "float32, float16 or bfloat16",
    written: true,
    gaps: true,
};

/// Why an object cannot serve in a role.
enum Fault {
    NotAnArray(PyErr),
    Kind,
    Device,
    Dimensions(usize),
    Empty,
    Strides,
    ReadOnly,
}

impl Fault {
    #[cold]
    fn raise(self, object: &Bound<'_, PyAny>, role: &Role) -> PyErr {
        let Role { name, kind_names, .. } = role;
        let value_error = |rest: &str| PyValueError::new_err(format!("`{name}` {rest}"));
        match self {
            Fault::NotAnArray(cause) => {
                let error = PyTypeError::new_err(format!(
                    "`{name}` must be a dense numpy array or torch CPU tensor of {kind_names}, \
                     with one or two dimensions; this is a {}",
                    object.get_type()
                ));
                error.set_cause(object.py(), Some(cause));
                error
            }
            Fault::Kind => {
                let found = object.getattr("dtype").map(|dtype| format!(", not {dtype}"));
                let found = found.unwrap_or_default();
                PyTypeError::new_err(format!("`{name}` must hold {kind_names}{found}"))
            }
            Fault::Device => value_error("must be in CPU memory"),
            Fault::Dimensions(found) => {
                value_error(&format!("must have one or two dimensions, not {found}"))
            }
            Fault::Empty => value_error("is empty"),
            Fault::Strides => value_error(
                "must be contiguous and aligned; a transposed, stepped or broadcast view is not",
            ),
            Fault::ReadOnly => value_error("is read-only"),
        }
    }
}

/// A checked view of the caller's rows.
pub(crate) struct Array<'py> {
    layout: Layout,
    role: &'static Role,
    buffer: Option<PyUntypedBuffer>,
    object: Bound<'py, PyAny>,
}

impl<'py> Array<'py> {
    pub(crate) fn borrow(object: &Bound<'py, PyAny>, role: &'static Role) -> PyResult<Self> {
        Self::locate(object, role).map_err(|fault| fault.raise(object, role))
    }

    fn locate(object: &Bound<'py, PyAny>, role: &'static Role) -> Result<Self, Fault> {
        // SAFETY: `object` is a live Python object and this thread is attached.
        let is_buffer = unsafe { pyo3::ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0;
        let from_buffer = |source: &Bound<'py, PyAny>| {
            let buffer = PyUntypedBuffer::get(source).map_err(Fault::NotAnArray)?;
            Ok((Layout::of(&buffer)?, Some(buffer)))
        };
        let (layout, buffer) = if is_buffer {
            from_buffer(object)?
        } else if let Some(layout) = dlpack::layout(object)? {
            (layout, None)
        } else if object.hasattr(intern!(object.py(), "data_ptr")).unwrap_or(false) {
            // A torch too old for the exchange table still shares its memory, only more slowly.
            let view = object.call_method0(intern!(object.py(), "numpy"));
            from_buffer(&view.map_err(Fault::NotAnArray)?)?
        } else {
            from_buffer(object)?
        };
        layout.check(role)?;
        Ok(Array { layout, role, buffer, object: object.clone() })
    }

    pub(crate) fn kind(&self) -> Kind {
        self.layout.kind
    }

    pub(crate) fn rows(&self) -> usize {
        self.layout.rows
    }

    pub(crate) fn columns(&self) -> usize {
        self.layout.columns
    }

    /// The addresses from the first element to the end of the last.
    fn span(&self) -> Range<usize> {
        let Layout { start, rows, row_stride, .. } = self.layout;
        let bytes = (rows as isize - 1) * row_stride + self.layout.row_bytes();
        start.addr()..start.addr() + bytes as usize
    }

    /// The rows of a contiguous array of words, end to end.
    pub(crate) fn words_mut(&mut self, rows: Range<usize>) -> PyResult<&mut [u32]> {
        assert!(self.role.written && !self.role.gaps && self.kind() == Kind::Word);
        if rows.end > self.rows() {
            return Err(PyIndexError::new_err(format!(
                "`masks` has {} rows, and this call needs {}",
                self.rows(),
                rows.end
            )));
        }
        let columns = self.columns();
        // SAFETY: `check` found aligned, writable words with no gaps, these rows are among them,
        // and the slice borrows `self`, which keeps their owner alive.
        Ok(unsafe {
            let first = self.layout.start.cast::<u32>().add(rows.start * columns);
            slice::from_raw_parts_mut(first, rows.len() * columns)
        })
    }

    /// Each row of this array beside the same row of `masks`.
    pub(crate) fn beside<'a, T: Element>(
        &'a mut self,
        masks: &'a Array<'_>,
    ) -> PyResult<Vec<(&'a mut [T], &'a [u32])>> {
        assert!(self.role.written && self.kind() == T::KIND && masks.kind() == Kind::Word);
        if self.rows() != masks.rows() {
            return Err(PyValueError::new_err(format!(
                "`logits` has {} rows and `masks` has {}; slice them to the same number",
                self.rows(),
                masks.rows()
            )));
        }
        let (ours, theirs) = (self.span(), masks.span());
        if ours.start < theirs.end && theirs.start < ours.end {
            return Err(PyValueError::new_err("`logits` and `masks` share memory"));
        }
        let start = |layout: &Layout, row| layout.start.wrapping_offset(row * layout.row_stride);
        // SAFETY: `check` found each array's rows dense, aligned and apart from one another, the
        // two arrays do not overlap, and the slices borrow both.
        let pair = |row| unsafe {
            (
                slice::from_raw_parts_mut(start(&self.layout, row).cast(), self.columns()),
                slice::from_raw_parts(start(&masks.layout, row).cast(), masks.columns()),
            )
        };
        Ok((0..self.rows() as isize).map(pair).collect())
    }
}

impl Drop for Array<'_> {
    // A buffer dropped on its own first asks whether the thread is attached, which a step notices.
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            buffer.release(self.object.py());
        }
    }
}
